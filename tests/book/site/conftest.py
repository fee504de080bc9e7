"""The built book in headless Chromium, served on localhost with every other host blocked."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.book.built import SITE
from tests.checkout import unavailable

expect.set_options(timeout=30_000)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def address():
    if not SITE.exists():
        unavailable("the book is not built: run `make book`")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def page(browser, address):
    """A tab. The test fails if it asks for a file that the site lacks, or a script in it raises."""
    faults = []

    def note_request(request):
        # Once the book is published, each lesson shows Colab's own badge.
        if not request.url.startswith((address, SITE.as_uri(), "data:")) and not request.url.endswith(
            "colab-badge.svg"
        ):
            faults.append(request.url)

    with browser.new_context(base_url=address, viewport={"width": 1400, "height": 900}) as context:
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        tab = context.new_page()
        tab.on("request", note_request)
        tab.on("response", lambda response: response.status >= 400 and faults.append(response.url))
        tab.on("pageerror", lambda error: faults.append(error.message))
        yield tab
    assert [fault for fault in faults if "favicon" not in fault] == []
