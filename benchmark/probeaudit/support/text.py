"""Making users' text safe to print."""


def printable(text: str) -> str:
    """Return `text` with its control characters and undecodable bytes escaped."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
