"""The widgets in headless Chromium, against Gymnasium and the package."""

import math
from contextlib import contextmanager

import gymnasium as gym
import numpy as np
import pytest
import torch
from playwright.sync_api import expect

from masktut import MaskedMultiCategorical, flatten_mask, split_mask, to_gymnasium
from masktut.lessons.studies import plots
from masktut.lessons.widgets import (
    Question,
    lake_painter,
    mask_builder,
    quiz,
    right,
    softmax_explorer,
    taxi_driver,
    wrong,
)
from masktut.lessons.widgets.embedding import read

pytestmark = pytest.mark.slow


def two_questions():
    return quiz(
        Question("Is `a < b` <b>bold</b>?", wrong("Yes", "It is `escaped`."), right("No", "Text & no more.")),
        Question("What does 1 mean?", right("Allowed", "It keeps."), wrong("Forbidden", "Only in Unity.")),
    )


WIDGETS = [taxi_driver, lake_painter, mask_builder, softmax_explorer, two_questions]


@contextmanager
def tab(browser, **options):
    """A tab. The test fails if it asks for any file, or a script in it raises."""
    faults = []
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("request", lambda request: faults.append(request.url))
        page.on("pageerror", lambda error: faults.append(error.message))
        yield page
    assert faults == []


@pytest.fixture
def page(browser):
    with tab(browser, viewport={"width": 750, "height": 900}) as page:
        yield page


@pytest.fixture
def phone(browser):
    with tab(browser, viewport={"width": 340, "height": 700}, has_touch=True) as page:
        yield page


def show(page, *widgets):
    page.set_content("<!doctype html><body style='margin: 0'>" + "".join(widget().data for widget in widgets))


def button(page, name):
    return page.get_by_role("button", name=name)


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


# All widgets


@pytest.mark.parametrize("widget", WIDGETS)
@pytest.mark.parametrize("width", [300, 340, 570, 630, 750])
def test_it_fits_and_its_targets_suit_a_finger(page, widget, width):
    page.set_viewport_size({"width": width, "height": 700})
    show(page, widget)
    if widget is mask_builder:
        build(page, [[1] * 6])
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".masktut-widget").evaluate("root => root.scrollWidth <= root.clientWidth")
    sides = page.locator("button, input").evaluate_all(
        """all => all.map(each => (each.closest("label") ?? each).getBoundingClientRect())
                     .map(box => Math.min(box.width, box.height))"""
    )
    assert min(sides) >= 40


@pytest.mark.parametrize("widget", WIDGETS)
def test_it_takes_the_pages_colours_and_is_labelled(page, widget):
    show(page, widget)
    page.add_style_tag(content="body { color: rgb(1, 2, 3); }")
    root = page.locator(".masktut-widget")
    expect(root).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    texts = root.locator("button, label, code, output, legend, [role=status]")
    assert set(texts.evaluate_all("all => all.map(each => getComputedStyle(each).color)")) == {"rgb(1, 2, 3)"}
    assert root.get_attribute("aria-label")
    assert root.locator("[role=status]").count() > 0
    for control in root.locator("button, input").all():
        expect(control).not_to_have_accessible_name("")


@pytest.mark.parametrize(
    ("widget", "control"),
    [
        (taxi_driver, ".random"),
        (mask_builder, ".add"),
        (lake_painter, ".masks button"),
        (softmax_explorer, "[aria-label='take action 1']"),
        (two_questions, "input"),
    ],
)
def test_two_copies_are_independent(page, widget, control):
    show(page, widget, widget)
    first, second = page.locator(".masktut-widget").all()
    for used, other in ((first, second), (second, first)):
        used_before, other_before = used.inner_text(), other.inner_text()
        used.locator(control).first.click()
        assert used.inner_text() != used_before
        assert other.inner_text() == other_before


@pytest.mark.parametrize("widget", WIDGETS)
def test_each_control_opts_out_of_jupyterlabs_shortcuts(page, widget):
    show(page, widget)
    # JupyterLab ignores the attribute on a control's ancestors.
    expect(page.locator(":is(button, input, [tabindex]):not([data-lm-suppress-shortcuts])")).to_have_count(0)


def test_the_colours_are_the_books():
    assert f"--allowed: {plots.MASKED};" in read("style.html")
    assert f"--forbidden: {plots.UNMASKED};" in read("style.html")


def test_the_files_work_as_they_are_after_one_style(page):
    page.set_content("".join(map(read, ["style.html", "taxi.html", "mask_builder.html", "softmax.html"])))
    expect(page.locator(".status")).to_contain_text(["Drive", "6 of the 15", "log π(0)"])


# Taxi

SHORTEST_TRIP = (
    "ArrowUp ArrowLeft ArrowDown ArrowDown p" + " ArrowUp" * 2 + " ArrowRight" * 4 + " ArrowUp" * 2 + " d"
)
EVERY_STEP = """(root, maskOn) => {
    const find = (selector) => root.querySelector(selector), results = [];
    const buttons = [...find(".actions").children], toggle = find("[role=switch]");
    const number = (selector) => find(selector).textContent.replace("\N{MINUS SIGN}", "-");
    toggle.checked = maskOn;
    for (let state = 0; state < 500; state++) for (const button of buttons) {
        find(".restart").click();
        root.dataset.state = state;
        toggle.dispatchEvent(new Event("change"));  // draws the new state
        const flag = button.querySelector(".flag").textContent, out = button.ariaDisabled === "true";
        button.click();
        const score = [".return", ".steps", ".illegal"].map(number);
        const delivered = find(".status").textContent.startsWith("Delivered");
        results.push([flag, out, root.dataset.state, ...score, delivered].map(Number));
    }
    return results;
}"""


def score(page):
    """The return, the steps and the illegal actions."""
    return [int(text.replace("\N{MINUS SIGN}", "-")) for text in page.locator(".score b").all_inner_texts()]


@pytest.mark.parametrize("mask_on", [False, True])
def test_every_step_is_gymnasiums(page, mask_on):
    taxi, expected = gym.make("Taxi-v4").unwrapped, []
    for state, action in np.ndindex(500, 6):
        flag = int(taxi.action_mask(state)[action])
        [(_, next_state, reward, delivered)] = taxi.P[state][action]
        refused = mask_on and not flag
        outcome = [state, 0, 0, 0, False] if refused else [next_state, reward, 1, 1 - flag, delivered]
        expected.append([flag, refused, *outcome])
    show(page, taxi_driver)
    assert page.locator(".taxi-driver").evaluate(EVERY_STEP, mask_on) == expected


def test_trips_start_where_gymnasiums_do(page):
    show(page, taxi_driver)
    starts = page.locator(".taxi-driver").evaluate(
        """root => Array.from({length: 8000}, () => {
            const state = Number(root.dataset.state);
            root.querySelector(".restart").click();
            return state;
        })"""
    )
    assert set(starts) == set(np.flatnonzero(gym.make("Taxi-v4").unwrapped.initial_state_distrib))


def test_a_trip_by_keyboard_leaks_no_keys(page):
    show(page, taxi_driver)
    press(page, "Tab")
    page.evaluate(
        "window.leaked = []; document.addEventListener('keydown', (event) => leaked.push(event.key))"
    )
    press(page, SHORTEST_TRIP)
    expect(page.get_by_role("status")).to_contain_text("Delivered in 14 steps")
    press(page, "ArrowDown")
    assert score(page) == [7, 14, 0]
    assert page.evaluate("leaked") == []
    press(page, "Alt+d")
    assert "d" in page.evaluate("leaked"), "the browser's own shortcuts still work"


def test_the_keys_work_only_while_the_taxi_has_the_focus(page):
    show(page, taxi_driver)
    press(page, "p")
    assert score(page) == [0, 0, 0]
    page.get_by_role("img").click()
    press(page, "P")
    assert score(page) == [-10, 1, 1]


def test_a_button_keeps_the_focus_when_the_mask_forbids_it(page):
    show(page, taxi_driver)
    press(page, "Tab Space Tab Enter Enter")  # the mask on, and south twice
    expect(button(page, "south, forbidden")).to_be_focused()
    expect(page.get_by_role("status")).to_contain_text("The mask forbids south: a wall is in the way")
    assert score(page) == [-1, 1, 0]


def test_the_taxi_by_touch(phone):
    show(phone, taxi_driver)
    button(phone, "west").tap()
    button(phone, "drop off").tap()
    expect(phone.get_by_role("status")).to_contain_text("Illegal")
    assert score(phone) == [-11, 2, 2]
    phone.get_by_role("switch").tap()
    button(phone, "pick up").tap(force=True)
    expect(phone.get_by_role("status")).to_contain_text("nobody is waiting here")
    assert score(phone) == [-11, 2, 2]
    button(phone, "New trip").tap()
    assert score(phone) == [0, 0, 0]


@pytest.mark.parametrize("mask_on", [False, True])
def test_random_steps_stop_at_the_time_limit(page, mask_on):
    show(page, taxi_driver)
    # A fixed seed, as a random driver does sometimes deliver.
    page.evaluate(
        "() => { let seed = 1; Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647; }"
    )
    page.get_by_role("switch").set_checked(mask_on)
    button(page, "north").click()
    button(page, "20 random steps").click()
    assert score(page)[1] == 21
    for _ in range(10):
        button(page, "20 random steps").click(force=True)
    total, steps, illegal = score(page)
    assert steps == gym.spec("Taxi-v4").max_episode_steps
    assert (total, illegal) == (-200, 0) if mask_on else total < -500 and illegal > 60
    expect(page.get_by_role("status")).to_contain_text("Time is up")


# Mask builder


def build(page, mask):
    rows = page.locator(".head")
    for _ in range(abs(len(mask) - 2)):
        button(page, "Add a head" if len(mask) > 2 else "Remove a head").click()
    for h, head in enumerate(mask):
        choices = rows.nth(h).locator("[aria-pressed]")
        while choices.count() != len(head):
            button(page, f"{'grow' if choices.count() < len(head) else 'shrink'} head {h}").click()
        for choice, flag in zip(choices.all(), head, strict=True):
            if choice.inner_text() != str(flag):
                choice.click()


def assert_same(shown, expected):
    assert type(shown) is type(expected)
    if isinstance(expected, tuple | list):
        for pair in zip(shown, expected, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(np.asarray(shown), np.asarray(expected), strict=True)


@pytest.mark.parametrize(
    "mask",
    [
        ([1, 0, 0, 1, 1], [0, 1, 1]),
        ([0, 1],),
        ([1, 0, 0], [0, 1, 1]),
        ([1, 0], [0, 0, 0], [1, 1, 0, 1]),
        ([0, 1], [1, 0, 1, 1, 0, 1], [1, 1, 0], [0, 0, 0, 1]),
    ],
)
def test_the_python_shown_is_the_packages_mask(page, mask):
    show(page, mask_builder)
    build(page, mask)
    nvec = [len(head) for head in mask]
    flat, heads, equal = flatten_mask(nvec, mask), split_mask(nvec, mask), len(set(nvec)) == 1
    padded = tuple(np.pad(head, (0, max(nvec) - len(head))) for head in heads)
    expected = {
        "masktut, sb3-contrib": flat,
        "Gymnasium, PettingZoo": to_gymnasium(gym.spaces.MultiDiscrete(nvec), mask),
        "RLlib": flat.astype(np.float32),
        "rl_games": flatten_mask([max(nvec)] * len(nvec), padded)[None],
        "TorchRL": torch.as_tensor(np.stack(heads) if equal else flat),
        "Tianshou's BDQN": np.stack(heads) if equal else None,
        "ML-Agents": [~head for head in heads],
    }
    rows = page.locator(".layout").all()
    shown = {row.locator("b").first.inner_text(): row.locator("code").inner_text() for row in rows}
    assert list(shown) == list(expected)
    for library, python in shown.items():
        if expected[library] is None:
            assert python == "# Unequal heads cannot be stacked."
        else:
            assert_same(eval(python, {"np": np, "torch": torch}), expected[library])

    status = page.get_by_role("status").inner_text()
    assert f" {math.prod(map(sum, mask))} of the {math.prod(nvec)} whole actions" in status
    assert ("allows nothing" in status) == (not all(map(any, mask)))


def test_the_builder_by_keyboard_keeps_the_focus_and_its_limits(page):
    show(page, mask_builder)
    status = page.get_by_role("status")
    press(page, "Tab Tab Space")
    expect(button(page, "allow choice 1 of head 0")).to_be_focused()
    expect(button(page, "allow choice 1 of head 0")).to_have_attribute("aria-pressed", "true")
    press(page, "Tab Tab Tab Tab" + " Enter" * 5)
    expect(status).to_contain_text("[2, 3]")
    press(page, "Tab" + " Enter" * 5)
    expect(status).to_contain_text("[6, 3]")
    press(page, "Tab " * 6 + "Enter " * 5)
    expect(status).to_contain_text("[6, 3, 3, 3]")
    press(page, "Tab" + " Enter" * 5)
    expect(status).to_contain_text("[6]")


def test_the_builder_by_touch_and_its_copy_button(phone):
    show(phone, mask_builder)
    button(phone, "allow choice 0 of head 1").tap()
    python = "np.array([1, 0, 0, 1, 1, 1, 1, 1], dtype=np.float32)"
    # This page has no clipboard, so the code is selected instead.
    button(phone, "Copy for RLlib").tap()
    assert phone.evaluate("getSelection().toString()").strip() == python
    phone.evaluate("navigator.clipboard = { writeText: async (text) => { window.copied = text; } }")
    button(phone, "Copy for RLlib").tap()
    expect(phone.get_by_role("status")).to_contain_text("Copied")
    assert phone.evaluate("copied") == python


# Softmax explorer


def assert_softmax_shown(page, logits, mask, taken):
    z = torch.tensor(logits, dtype=torch.float64, requires_grad=True)
    pi = MaskedMultiCategorical(z, 4, mask)
    pi.log_prob(taken).backward()
    for column, expected in (("probability", pi.probs), ("gradient", z.grad)):
        shown = [float(text) for text in page.locator(f"output.{column}").all_text_contents()]
        assert shown == pytest.approx(expected.tolist(), abs=1e-4)


def test_the_softmax_by_keyboard(page):
    show(page, softmax_explorer)
    assert_softmax_shown(page, [1, 1, 1, 1], [1, 1, 0, 1], taken=0)
    press(page, "Tab Tab Tab ArrowLeft Tab Space")
    assert_softmax_shown(page, [0.9, 1, 1, 1], [1, 0, 0, 1], taken=0)


def test_the_softmax_by_touch(phone):
    show(phone, softmax_explorer)
    status = phone.locator(".softmax-explorer .status")
    phone.get_by_label("take action 2").tap()
    expect(status).to_contain_text("Action 2 is forbidden")
    phone.get_by_label("allow action 2").tap()
    phone.get_by_label("logit 3").tap()  # in the middle
    assert_softmax_shown(phone, [1, 1, 1, 0], [1, 1, 1, 1], taken=2)
    for action in range(4):
        phone.get_by_label(f"allow action {action}").tap()
    expect(status).to_contain_text("allows nothing")


# Quiz


def test_a_quiz_reveals_only_what_is_picked(phone):
    show(phone, two_questions)
    # Bootstrap has this rule.
    phone.add_style_tag(content="[hidden] { display: none !important; }")
    revealed = phone.locator(".why:visible")
    expect(revealed).to_have_count(0)
    assert "Right" not in phone.locator("form").aria_snapshot()
    phone.get_by_label("Yes").tap()
    expect(revealed).to_have_text(["✗ Not quite. It is escaped."])
    phone.get_by_label("No").tap()
    phone.get_by_label("Forbidden").tap()
    expect(revealed).to_have_text(["✓ Right. Text & no more.", "✗ Not quite. Only in Unity."])


def test_a_quiz_by_keyboard_without_javascript(browser):
    with tab(browser, java_script_enabled=False) as page:
        show(page, two_questions)
        press(page, "Tab ArrowDown Enter Tab Space")
        expect(page.locator(".why:visible")).to_have_text(["✓ Right. Text & no more.", "✓ Right. It keeps."])


def test_a_quiz_shows_plain_text_and_code_in_the_order_given(page):
    show(page, two_questions)
    expect(page.locator("legend")).to_have_text(["Is a < b <b>bold</b>?", "What does 1 mean?"])
    expect(page.locator("label")).to_have_text(["Yes", "No", "Allowed", "Forbidden"])
    expect(page.locator("code")).to_have_text(["a < b", "escaped"])
    assert two_questions().data == two_questions().data


@pytest.mark.parametrize("n_right", [0, 2])
def test_a_question_needs_one_right_choice(n_right):
    with pytest.raises(ValueError, match=f"has {n_right} right choices"):
        Question("Which?", wrong("a", "no"), *[right("b", "yes")] * n_right)
