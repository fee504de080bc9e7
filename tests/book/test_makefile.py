"""The Makefile's set-up, on a tiny project that needs no network."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.checkout import ROOT

pytestmark = pytest.mark.slow
BACKEND = """
import shutil
def build_editable(folder, *args, **kwargs):
    shutil.copy("tiny-1-py3-none-any.whl", folder)
    return "tiny-1-py3-none-any.whl"
"""


def wheel(folder, name, version, more=""):
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path := folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        info = f"{name}-{version}.dist-info"
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{more}"
        )
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")
    return path


@pytest.fixture
def make(tmp_path):
    for name in ("Makefile", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "backend.py").write_text(BACKEND)
    (tmp_path / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    )
    wheel(tmp_path, "tiny", "1", "Provides-Extra: lab\nRequires-Dist: torch\n")
    pinned = (tmp_path / "constraints.txt").read_text().partition("\ntorch==")[2].split()[0]
    for index, version in {"usual": pinned, "cpu": f"{pinned}+cpu"}.items():
        file = wheel(tmp_path / index / "torch", "torch", version)
        (file.parent / "index.html").write_text(f'<a href="{file.name}">{file.name}</a>')
    clean = {
        name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "MAKE", "TORCH"))
    }
    environment = clean | {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": (tmp_path / "usual").as_uri()}

    def make(*settings):
        command = ["make", ".venv/installed-lab", f"PYTHON={sys.executable}", *settings]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return make


def torch_in(folder):
    (info,) = folder.glob(".venv/lib/*/site-packages/torch-*.dist-info")
    return info.name


def test_an_interrupted_set_up_is_finished_and_nothing_in_it_is_lost(make, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    (tmp_path / ".venv/mine.txt").touch()
    assert (result := make()).returncode == 0, result.stderr
    assert "cpu" not in torch_in(tmp_path)
    assert (tmp_path / ".venv/mine.txt").exists()

    (installer,) = tmp_path.glob(".venv/lib/*/site-packages/torch-*/INSTALLER")
    for last_to_be_written in (installer, tmp_path / ".venv/installed-lab"):
        last_to_be_written.unlink()
    assert make().returncode == 0
    assert installer.exists()


def test_one_setting_takes_torchs_cpu_build(make, tmp_path):
    assert (result := make("TORCH=cpu", f"TORCH_INDEX={(tmp_path / 'cpu').as_uri()}")).returncode == 0, (
        result.stderr
    )
    assert "+cpu" in torch_in(tmp_path)


def test_a_bad_setting_or_python_is_named_before_anything_is_made(make, tmp_path):
    assert 'TORCH is "CPU", but must be cpu or usual' in make("TORCH=CPU").stderr
    (tmp_path / "newer").mkdir()
    (tmp_path / "newer/sitecustomize.py").write_text("import sys; sys.version_info = (3, 15, 0)")
    assert "3.11 to 3.14, and this is 3.15" in make(f"PYTHON=PYTHONPATH=newer {sys.executable}").stderr
    assert not (tmp_path / ".venv").exists()
