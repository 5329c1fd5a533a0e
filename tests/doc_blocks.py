"""The fenced blocks of the README and of docs/. As a program it prints one: `doc_blocks.py PAGE START`."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]


class Block(NamedTuple):
    page: str
    kind: str  # the word after the fence
    text: str


BLOCKS = [
    Block(page, kind, re.sub(f"(?m)^{indent}", "", text))
    for page in PAGES
    for indent, kind, text in re.findall(r"(?ms)^( *)```(\S*)\n(.*?)^\1```", (ROOT / page).read_text())
]


def block_text(page, start):
    """The text of the page's one block that starts so."""
    (text,) = [block.text for block in BLOCKS if block.page == page and block.text.startswith(start)]
    return text


if __name__ == "__main__":
    print(block_text(*sys.argv[1:]), end="")
