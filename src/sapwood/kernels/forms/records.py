"""Records: structures that compiled code passes as one pointer, declared as annotated classes.

    class Point(Record):
        weight: float
        place: Annotated[Floats, 3]  # an array, with its shape

`Point.dtype` is the layout for NumPy. The class has no instances: it is the type of an element of
an array with that layout. Compiled code reads `point.weight`, and Python `point["weight"]`.
"""

import inspect
from collections.abc import MutableSequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

Int8 = Annotated[int, "i1"]
Int16 = Annotated[int, "i2"]
Int32 = Annotated[int, "i4"]
Floats = Annotated[NDArray[np.float64], "f8"]
Ints = Annotated[NDArray[np.int64], "i8"]
Int8s = Annotated[NDArray[np.int8], "i1"]
Int32s = Annotated[NDArray[np.int32], "i4"]
Seeds = Annotated[NDArray[np.uint64], "u8"]
Records = MutableSequence

_PLAIN = {int: "i8", float: "f8", bool: "?"}


class Record:
    """Gives each subclass the `dtype` that its annotations describe."""

    dtype: ClassVar[np.dtype[np.void]]

    def __init_subclass__(cls) -> None:
        fields = inspect.get_annotations(cls, eval_str=True).items()
        cls.dtype = np.dtype([(name, *_layout(kind)) for name, kind in fields], align=True)

    if TYPE_CHECKING:

        def __getitem__(self, field: str) -> Any: ...

        def __setitem__(self, field: str, value: object) -> None: ...


def _layout(kind: Any) -> tuple[Any, tuple[int, ...]]:
    """A field's element type and shape."""
    if get_origin(kind) is not Annotated:
        return _PLAIN.get(kind) or kind.dtype, ()
    inner, *details = get_args(kind)
    if isinstance(details[0], int):  # `Records` of some kind
        return get_args(inner)[0].dtype, tuple(details)
    return details[0], tuple(details[1:])
