"""Run the examples of the README and of every docs page, each page in an empty folder.

`python` and `sh` blocks run in order, unless the line before one is `<!-- not run -->`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(?P<skip><!-- not run -->\n+)?```(?P<language>\w*)\n(?P<code>.*?)^```$", re.M | re.S)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]*))?\)")
SHOWN_ONLY = {"text", "console", "json", "toml", "xml", "csv", "math"}


def examples(page):
    text = page.read_text(encoding="utf-8")
    return [
        (block["language"], block["code"], text.count("\n", 0, block.start("code")))
        for block in BLOCK.finditer(text)
        if not block["skip"] and block["language"] not in SHOWN_ONLY
    ]


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    from matplotlib import pyplot

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, empty_folder):
    namespace = {"__name__": "__main__"}
    for language, code, line in examples(page):
        where = f"{page.name}, line {line}"
        assert language in ("python", "sh"), f"{where}: mark the block as python, sh or one of {SHOWN_ONLY}"
        if language == "python":
            exec(compile("\n" * line + code, str(page), "exec"), namespace)
        else:
            command = ["bash", "-e", "-c", code]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600)
            assert done.returncode == 0, f"{where}:\n{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in LINK.findall(re.sub(r"`[^`\n]*`", "", prose(page))):
        target = page.parent / path if path else page
        assert target.exists(), f"{page.name} links to {path}"
        assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"
