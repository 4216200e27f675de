"""The units that a formula's constants must carry, as few of them as possible.

From the leaves up, each part lists the units that it can have and what each costs. From the root
down, each is then asked for the unit that its place demands. A part with no constant to carry that
unit gets an implied factor of 1, as `x + t` stands for `x + (1 m/s)*t`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from sapwood.language.formula import Formula
from sapwood.language.nodes import Leaf, Node, Variable, fold
from sapwood.language.operators import OPERATORS, Operator
from sapwood.language.readings import Reading
from sapwood.language.units.unit import PURE, Unit, read_unit

TYPED = ""
"""The role of a number in a template, which takes a unit only if no fitted constant can."""

_TYPED_FACTOR = 1.1  # of the cost of a constant's unit: enough to break ties
_CONVERSION, _CARRIED, _IMPLIED = 0.01, 1.0, 2.5  # what a constant's unit costs
_MOST_REACH = 64  # parts that one demand for a unit may visit, which keeps the time linear
_MOST_OPTIONS = 6  # units for each part. A formula that needs no constant has only one.

# Any other operator, a user's included, takes and gives pure numbers.
_ALIKE = {"add", "sub", "neg", "abs", "min", "max"}
_COMPARISONS = {"lt", "gt"}
_PRODUCTS = {"mul": 1, "div": -1, "pdiv": -1}
_POWERS = {"square": 2.0, "sqrt": 0.5}


class Quantity(NamedTuple):
    """A constant with a unit."""

    value: float | Reading
    unit: Unit
    implied: bool = False
    """It is a factor of 1 that the formula does not show."""


class _Option(NamedTuple):
    """One way to give units to a part."""

    unit: Unit
    cost: float
    items: tuple[_Option | Node | Quantity, ...]
    """In postfix order. An option stands for its own items, which saves copying them."""

    @property
    def nodes(self) -> tuple[Node | Quantity, ...]:
        nodes: list[Node | Quantity] = []
        pending = list(self.items)
        while pending:
            item = pending.pop()
            if isinstance(item, _Option):
                pending += item.items
            else:
                nodes.append(item)
        return tuple(reversed(nodes))


class _Part(NamedTuple):
    options: list[_Option]
    """Those that come about of themselves, cheapest first."""
    adapted: Callable[[Unit], _Option] | None = None
    """Makes a constant inside give the part any unit."""
    number: float | None = None
    """Its value, if it is one constant."""
    reach: int = 0
    """How many parts `adapted` may visit."""

    def having(self, unit: Unit) -> _Option:
        """The cheapest way to give the part a unit."""
        first = self.options[0]
        one = Quantity(1.0, unit / first.unit, implied=True)
        ways = [option for option in self.options if option.unit.key == unit.key]
        if ways and not ways[0].cost:
            return ways[0]
        ways += [self.adapted(unit)] if self.adapted else []
        ways += [_Option(unit, first.cost + _IMPLIED, (one, first, OPERATORS["mul"]))]
        return min(ways, key=lambda option: option.cost)


def unit_of(leaf: Variable | Reading, units: Mapping[str, Unit]) -> Unit:
    """Return the unit of what a leaf reads. A column that `units` lacks is a pure number."""
    if isinstance(leaf, Variable) or leaf.kind == "number":
        return units.get(leaf.name, PURE)
    return read_unit("day") if leaf.kind == "days" else PURE


def with_units(
    formula: Formula, units: Mapping[str, Unit], target: Unit, roles: Sequence[Hashable] = ()
) -> tuple[Node | Quantity, ...]:
    """Return the formula's nodes, with a `Quantity` for each constant that is no pure number.

    `roles` has for each leaf None, `TYPED` or a name. Leaves of one name get one unit.
    """
    uses = Counter(role for role in roles if role not in (None, TYPED))

    def cheapest(known: Mapping[Hashable, Unit]) -> _Option:
        remaining = iter(roles)

        def leaf(node: Leaf) -> _Part:
            role = next(remaining, None)
            if not (isinstance(node, float) or (isinstance(node, Reading) and node.kind == "by")):
                return _Part([_Option(unit_of(node, units), 0.0, (node,))])
            part = _constant(node, _TYPED_FACTOR if role == TYPED else 1 / uses.get(role, 1))
            return _Part([part.having(known[role])], None, part.number) if role in known else part

        return fold(formula.nodes, leaf, _apply).having(target)

    known: dict[Hashable, Unit] = {}
    for name in (name for name, count in uses.items() if count > 1):
        wanted = _units_of_leaves(cheapest(known))
        choices = [unit for unit, role in zip(wanted, roles, strict=True) if role == name]
        known[name] = min(dict.fromkeys(choices), key=lambda u: cheapest(known | {name: u}).cost)
    return cheapest(known).nodes


def _units_of_leaves(option: _Option) -> list[Unit]:
    """The unit that each leaf was given. A column was given none."""
    leaves = (
        n for n in option.nodes if not (isinstance(n, Operator) or getattr(n, "implied", False))
    )
    return [leaf.unit if isinstance(leaf, Quantity) else PURE for leaf in leaves]


def dimensioned(formula: Formula, units: Mapping[str, Unit], target: Unit) -> list[Quantity]:
    """Return the constants that are more than pure numbers and conversions between scales."""
    shifts = {sign * unit.shift for unit in (*units.values(), target) for sign in (1, -1)} - {0}
    return [
        node
        for node in with_units(formula, units, target)
        if isinstance(node, Quantity)
        and (node.implied or (node.unit.dimension and node.value not in shifts))
    ]


def _constant(node: float | Reading, factor: float) -> _Part:
    def adapted(unit: Unit) -> _Option:
        cost = factor * (_CARRIED if unit.dimension else _CONVERSION)
        return _Option(unit, cost, (Quantity(node, unit),))

    number = node if isinstance(node, float) else None
    return _Part([_Option(PURE, 0.0, (node,))], adapted, number, reach=1)


def _joined(unit: Unit, operator: Operator, *arguments: _Option) -> _Option:
    return _Option(unit, sum(argument.cost for argument in arguments), (*arguments, operator))


def _part(options: Iterable[_Option], adapted: Callable[[Unit], _Option] | None = None) -> _Part:
    cheapest: dict[Hashable, _Option] = {}
    for option in sorted(options, key=lambda option: option.cost):
        cheapest.setdefault(option.unit.key, option)
    known: dict[Unit, _Option] = {}

    def remembered(unit: Unit) -> _Option:
        assert adapted
        return known[unit] if unit in known else known.setdefault(unit, adapted(unit))

    return _Part(list(cheapest.values())[:_MOST_OPTIONS], remembered if adapted else None)


def _apply(operator: Operator, *parts: _Part) -> _Part:
    part, reach = _by_rule(operator, *parts), 1 + sum(part.reach for part in parts)
    return (
        part._replace(reach=reach) if part.adapted and reach <= _MOST_REACH else _Part(part.options)
    )


def _by_rule(operator: Operator, *parts: _Part) -> _Part:
    name = operator.name
    if name == "div" and parts[0].number and parts[1].number:  # It may be an exponent, as 1/3 is.
        return _product(operator, *parts)._replace(number=parts[0].number / parts[1].number)
    if name in _PRODUCTS:
        return _product(operator, *parts)
    if name in _POWERS or (name == "pow" and parts[1].number):
        return _power(operator, *parts)
    if name in _ALIKE or name in _COMPARISONS or name == "if":
        return _alike(operator, *parts)
    return _part([_joined(PURE, operator, *(part.having(PURE) for part in parts))])


def _alike(operator: Operator, *parts: _Part) -> _Part:
    """Of a condition only the sign counts, so it may have any unit."""
    condition = [parts[0].options[0]] if operator.name == "if" else []
    terms, compares = parts[len(condition) :], operator.name in _COMPARISONS

    def all_in(unit: Unit) -> _Option:
        arguments = (*condition, *(term.having(unit) for term in terms))
        return _joined(PURE if compares else unit, operator, *arguments)

    options = [all_in(option.unit) for term in terms for option in term.options]
    return _part(options, all_in if not compares and all(t.adapted for t in terms) else None)


def _product(operator: Operator, left: _Part, right: _Part) -> _Part:
    sign = _PRODUCTS[operator.name]

    def adapted(unit: Unit) -> _Option:
        a, b, ways = left.options[0], right.options[0], []
        if left.adapted:
            ways.append(_joined(unit, operator, left.having(unit / b.unit**sign), b))
        if right.adapted:
            ways.append(_joined(unit, operator, a, right.having((unit / a.unit) ** sign)))
        return min(ways, key=lambda option: option.cost)

    options = (
        _joined(a.unit * b.unit**sign, operator, a, b) for a in left.options for b in right.options
    )
    return _part(options, adapted if left.adapted or right.adapted else None)


def _power(operator: Operator, base: _Part, *exponents: _Part) -> _Part:
    power = (exponents[0].number if exponents else None) or _POWERS[operator.name]
    rest = [exponent.options[0] for exponent in exponents]

    def adapted(unit: Unit) -> _Option:
        return _joined(unit, operator, base.having(unit ** (1 / power)), *rest)

    options = (_joined(option.unit**power, operator, option, *rest) for option in base.options)
    return _part(options, adapted if base.adapted else None)
