"""Messages to the user. They go to standard error, so that standard output holds only results."""

import sys

from sapwood.estimators.text import printable


def tell(*messages: str) -> None:
    """Write a line for each message."""
    for message in messages:
        print(printable(message), file=sys.stderr)
