"""Users' text, made safe to print."""

import re

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spell out control characters, so that a name in a file cannot steer the terminal."""
    return _CONTROL_CHARACTER.sub(lambda match: repr(match[0])[1:-1], text)
