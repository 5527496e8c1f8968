"""The manual's examples do what it shows, and its links lead somewhere.

Sessions are run, and code is quoted from examples/, whose programs have tests of their own.
tests/install runs the shell commands.
"""

import doctest
import re
import textwrap

import pytest

import einloom as el
from tests.manual import PAGES, ROOT, blocks, pages_with

QUOTED = ["python", "c", "cpp", "cmake"]


def unindented(text):
    return re.sub(r"(?m)^ +", "", text)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", pages_with("pycon"))
def test_sessions(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page, page, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted > 0 and failed == 0


@pytest.mark.parametrize("page", pages_with(*QUOTED))
def test_code_is_quoted_from_the_examples(page):
    files = (path for path in (ROOT / "examples").rglob("*.*") if path.suffix != ".pyc")
    examples = unindented("".join(path.read_text() for path in files))
    for block in blocks(page, *QUOTED):
        for passage in block.split("\n\n"):
            assert unindented(passage) in examples, textwrap.shorten(passage, 80)


@pytest.mark.parametrize("page", PAGES)
def test_every_block_says_what_it_is(page):
    languages = re.findall(r"(?m)^```(.*)", PAGES[page].read_text())[::2]
    assert set(languages) <= {*QUOTED, "pycon", "sh", "text", "mlir"}


def test_the_sparse_files_that_are_shown_are_read(tmp_path):
    matrix, tensor, _ = blocks("sparse-files.md", "text")
    for name, text, shape in [("a.mtx", matrix, (3, 4)), ("a.tns", tensor, (4, 5, 6))]:
        (tmp_path / name).write_text(text)
        read = el.sparse.read(tmp_path / name)
        assert (read.shape, read.nnz) == (shape, 2)


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES.values()], ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https:)([\w./-]*)(?:#([\w-]+))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
