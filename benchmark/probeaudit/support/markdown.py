"""Writing Markdown in which users' text stays text."""

import re
from collections.abc import Sequence


def markdown_text(text: str) -> str:
    """Return `text` on one line, with Markdown's special characters escaped."""
    # An underscore inside a word is safe as it is, and names are full of them.
    escaped = re.sub(r"[\\`*\[\]<>|&$~!#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return " ".join(escaped.splitlines())


def markdown_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a table of escaped cells. It is unpadded, so a changed figure changes one line."""
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
