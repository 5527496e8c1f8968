"""The pages under docs/, and the blocks of code in them."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = {page.name: page for page in sorted((ROOT / "docs").glob("*.md"))}


def blocks(page, *languages):
    found = re.findall(r"(?ms)^```(\w+)\n(.*?)^```", PAGES[page].read_text())
    return [text for language, text in found if language in languages]


def pages_with(*languages):
    return [page for page in PAGES if blocks(page, *languages)]
