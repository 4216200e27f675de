"""What a set of operators lets a form contain."""

from __future__ import annotations

from collections.abc import Sequence

from sapwood.fitting.prices import ARITHMETIC, call_cost, column_cost, fitted_cost, usual_digits
from sapwood.kernels.forms.workspace import MAX_CALLS
from sapwood.language.operators import Operator
from sapwood.models.terms.grammar import EXPONENTS
from sapwood.search.terms.rules import Rules

_WRITTEN_WITH = {
    "products": {"mul"},
    "quotients": {"div"},
    "signs": {"sub", "neg"},
    "squares": {"square"},
    "roots": {"sqrt"},
    "powers": {"pow"},
}


class Vocabulary:
    """The exponents that some operators allow, and their calls: all but arithmetic."""

    def __init__(self, operators: Sequence[Operator]) -> None:
        self.names = {operator.name for operator in operators}
        self.calls = [operator for operator in operators if operator.name not in ARITHMETIC]
        if len(self.calls) > MAX_CALLS:
            raise ValueError(
                f"The search takes at most {MAX_CALLS} operators besides arithmetic and square "
                f"roots, not {len(self.calls)}. Pass fewer operators."
            )
        self.sums = bool(self.names & {"add", "sub"})
        self.exponents = {exponent for exponent in EXPONENTS if self._can_raise_to(exponent)}

    def _can_raise_to(self, exponent: float) -> bool:
        needs = [{"div"}] * (exponent < 0) + [{"sqrt"}] * (exponent % 1 != 0)
        needs += [{"mul", "square"} if abs(exponent) == 2 else {"mul"}] * (abs(exponent) > 1)
        return "pow" in self.names or all(self.names & choices for choices in needs)

    def describe(self, rules: Rules, rows: int, width: int) -> None:
        """Fill in a `Rules` record for a table of some shape."""
        rules["sums"] = self.sums
        for field, names in _WRITTEN_WITH.items():
            rules[field] = bool(self.names & names)
        rules["fitted_cost"] = fitted_cost(rows)
        rules["usual_digits"] = usual_digits(rows)
        rules["column_cost"] = column_cost(width)
        rules["call_cost"][: len(self.calls)] = [call_cost(call.name) for call in self.calls]
