"""Which files in a reports folder are ours to overwrite or delete.

A page or a figure holds a signature. A table has no room for one (a CSV file has no comments), so
the scenario's README.md lists each table's digest. The proof thus travels with the files, through
a copy or a git checkout, and a table that somebody has edited counts as theirs.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path

import xxhash

PAGE_SIGNATURE = "<!-- Drawn by probeaudit from results.json. Edits here are overwritten. -->"
FIGURE_SIGNATURE = "Drawn by probeaudit"
_DIGESTS_OPENING = "<!-- The tables as probeaudit wrote them:"
_DIGEST_LINE = re.compile(r"^([0-9a-f]{16}) (tables/[\w.-]+)$", re.MULTILINE)
_LINK = re.compile(r"\]\(((?:tables|figures)/[\w.-]+)\)")


def holds(file: Path, signature: str) -> bool:
    return file.is_file() and signature.encode() in file.read_bytes()


def digest_list(tables: Mapping[str, bytes]) -> str:
    """Return the comment that ends a scenario's README.md."""
    lines = [f"{_digest(contents)} {name}" for name, contents in tables.items()]
    return "\n".join([_DIGESTS_OPENING, *lines, "-->"])


def listed_files(home: Path) -> set[Path]:
    """Return the tables and figures that the README.md in `home` lists and that are still ours."""
    if not holds(home / "README.md", PAGE_SIGNATURE):
        return set()
    page = (home / "README.md").read_text(encoding="utf-8", errors="replace")
    linked = {name for name in _LINK.findall(page) if (home / name).is_file()}
    if _DIGESTS_OPENING not in page:  # Drawn by 0.2.0 or earlier, whose links are the only proof.
        return {home / name for name in linked}
    digests = {name: digest for digest, name in _DIGEST_LINE.findall(page)}
    return {
        home / name
        for name in linked
        if holds(home / name, FIGURE_SIGNATURE)
        or digests.get(name) == _digest((home / name).read_bytes())
    }


def is_timings(file: Path) -> bool:
    """Return whether `file` holds seconds by pytest's node ids, and nothing else."""
    try:
        entries = json.loads(file.read_bytes()).items()
    except (OSError, ValueError, AttributeError, RecursionError):
        return False
    return all("::" in case and isinstance(seconds, int | float) for case, seconds in entries)


def _digest(contents: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(contents.replace(b"\r\n", b"\n"))  # git may change line ends
