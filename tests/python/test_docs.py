"""The Python in the docs runs. A page's blocks make one program, which starts in an empty folder."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import libcube

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text())]


@pytest.fixture
def python(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(libcube.__file__).absolute().parents[1]))
    return lambda *words: subprocess.run([sys.executable, *words], cwd=tmp_path, capture_output=True, text=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(python, page):
    run = python("-c", "\n".join(BLOCK.findall(page.read_text())))
    assert run.returncode == 0, run.stderr


def test_the_module_is_the_command(python):
    assert libcube.__version__ in python("-m", "libcube", "--version").stdout
    assert python("-m", "libcube", "no-such-command").returncode == 2
