"""What the operators, the settings and the constraints of a run allow, for compiled code."""

from typing import Annotated

from sapwood.kernels.forms.records import Floats, Ints, Record
from sapwood.kernels.forms.workspace import MAX_CALLS
from sapwood.search.terms.constrained.demands import Demands

MOST_SHIFTS = 8  # Each is one more column to try, so only the narrowest columns get one.


class Rules(Record):
    """What a form may hold, and what its parts cost."""

    sums: bool  # what the allowed operators can write
    products: bool
    quotients: bool
    signs: bool
    squares: bool
    roots: bool
    powers: bool
    first_shifted: int  # the symbol from which columns are shifted copies
    narrow: Annotated[Ints, MOST_SHIFTS]  # the columns that have one, then -1
    fitted_cost: float  # of a fitted number
    usual_digits: float  # the part of that which stands for its digits
    column_cost: float
    call_cost: Annotated[Floats, MAX_CALLS]
    snap: bool
    demands: Demands
