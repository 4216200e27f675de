"""The C export in single precision, for processors that have no other."""

from __future__ import annotations

import re

import numpy as np

_TOKEN = re.compile(
    r"(?P<comment>/\*.*?\*/)|(?P<word>[A-Za-z_]\w*)(?P<call>\()?"
    r"|(?P<number>\d+\.\d*(?:e[-+]?\d+)?|\d+e[-+]?\d+)"
)
# The functions of <math.h> that have a twin for floats. `isnan` and its like take either type.
_FUNCTIONS = re.compile(
    r"a?(sin|cos|tan)h?|atan2|exp(2|m1)?|log(2|10|1p)?|erfc?|[lt]gamma|sqrt|cbrt|pow|hypot"
    r"|f(abs|mod|min|max|ma)|floor|ceil|round|trunc|rint|copysign"
)


def in_float32(source: str) -> str:
    """Rewrite what `to_c` returns so that no step is in double precision."""

    def rewritten(token: re.Match[str]) -> str:
        if token["number"]:
            return _literal(float(token["number"]))
        if token["call"] and _FUNCTIONS.fullmatch(token["word"]):
            return f"{token['word']}f("
        return "float" if token[0] == "double" else token[0]

    return _TOKEN.sub(rewritten, source)


def _literal(value: float) -> str:
    limits = np.finfo(np.float32)
    if value and not float(limits.tiny) <= value <= float(limits.max):
        raise ValueError(
            f"The constant {value:g} is beyond the range of float32. Export to c, or fit in other "
            "units."
        )
    return f"{np.float32(value)!s}f"
