import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors_in(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_files_exist(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.is_file() and (not anchor or anchor in anchors_in(target)), (file, anchor)
    for file in re.findall(r"\b(?:examples|benchmarks|sim|learners)/[\w/]+\.\w+", text):
        assert (ROOT / file).is_file(), file


def test_every_command_in_the_manual_parses(parses):
    text = "".join(page.read_text() for page in PAGES).replace("\\\n", "")
    lines = re.findall(r"^affordlab ((?!is ).*)", text, re.MULTILINE)
    assert len(lines) > 30
    for line in lines:
        assert parses(line), line
