"""Showing users' text."""


def printable(text: object) -> str:
    """With control characters escaped, so that a name can neither forge a log line nor drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))
