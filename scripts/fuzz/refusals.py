"""The one way in which input may be turned down."""

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import sapwood

REFUSED = object()


def attempt(action: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Return the result, or `REFUSED` for a ValueError of one line that Sapwood itself raised."""
    try:
        return action(*arguments, **options)
    except ValueError as error:
        origin = traceback.extract_tb(error.__traceback__)[-1]
        is_ours = Path(origin.filename).is_relative_to(Path(sapwood.__file__).parent)
        if is_ours and "raise " in (origin.line or "") and "\n" not in str(error):
            return REFUSED
        raise
