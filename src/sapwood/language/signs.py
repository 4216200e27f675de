"""Writing `a + -2*b` as `a - 2*b`."""

from __future__ import annotations

from collections.abc import Collection

from sapwood.language.constants import is_named
from sapwood.language.formula import Formula
from sapwood.language.nodes import Node, fold, subtree_starts
from sapwood.language.operators import OPERATORS, Operator
from sapwood.language.parameters import Parameter

_OPPOSITES = {"add": OPERATORS["sub"], "sub": OPERATORS["add"]}
_PRODUCTS = ("mul", "div")


def with_plain_signs(formula: Formula, operators: Collection[Operator] | None = None) -> Formula:
    """Move the sign of a term's constant factor into the `+` or `-` before it, or cancel it.

    The float64 values stay the same, and so does the size, but that a parameter takes in a minus
    sign of its term. No operator outside `operators` is introduced.
    """
    nodes: list[Node | None] = []
    factors: list[list[int]] = []  # for each part, the places of its constants and minus signs

    def negative(places: list[int]) -> list[int]:
        return [k for k in places if isinstance(number := nodes[k], float) and number < 0]

    def negate(place: int) -> None:
        number = nodes[place]
        assert isinstance(number, float)
        nodes[place] = -number

    for node in formula.nodes:
        if not isinstance(node, Operator):
            factors.append([len(nodes)] * isinstance(node, float))
            nodes.append(node)
            continue
        if node.name == "neg" and isinstance(nodes[-1], Parameter):
            negate(-1)
            continue
        arguments, factors[-node.arity :] = factors[-node.arity :], []
        inside = [place for argument in arguments for place in argument]
        fitted = [k for k in negative(inside) if _is_unnamed(nodes[k])]
        opposite = _OPPOSITES.get(node.name)
        if opposite and (operators is None or opposite in operators):
            for place in (
                negative(arguments[-1][:1]) or [k for k in fitted if k in arguments[-1]][:1]
            ):
                negate(place)
                node = opposite
        for place in fitted if node.name == "square" else ():
            negate(place)
        inside += [len(nodes)] * (node.name == "neg")
        nodes.append(node)
        factors.append(inside if node.name in (*_PRODUCTS, "neg") else [])
        signs = [k for k in factors[-1] if isinstance(nodes[k], Operator)]
        for sign, place in zip(signs, fitted, strict=False):
            nodes[sign] = None
            negate(place)
    plain = [node for node in nodes if node is not None]
    return formula if tuple(plain) == formula.nodes else Formula(plain, formula.columns)


def with_ratios_upright(formula: Formula) -> Formula:
    """Write `(a/b)^-2` as `(b/a)^2`. The values may change by rounding."""

    def applied(operator: Operator, *arguments: list[Node]) -> list[Node]:
        base, exponent = arguments[0], arguments[-1][-1]
        is_turned = operator.name == "pow" and base[-1] is OPERATORS["div"]
        if not (is_turned and isinstance(exponent, float) and exponent < 0):
            return [*(node for argument in arguments for node in argument), operator]
        above, below = Formula(base).arguments
        ratio = list((below / above).nodes)
        return (
            ratio if exponent == -1 and type(exponent) is float else [*ratio, -exponent, operator]
        )

    return formula.like(fold(formula.nodes, lambda leaf: [leaf], applied))


def _is_unnamed(node: Node | None) -> bool:
    return isinstance(node, Parameter) and not is_named(node)


def with_sign_as_in(model: Formula, formula: Formula) -> Formula:
    """Undo `with_plain_signs` at a formula's root, if that gives it the root of `model`."""
    if model.root is OPERATORS["neg"] and isinstance(formula.root, Parameter):
        return -Formula.constant(-formula.root)
    if not isinstance(model.root, Operator) or _OPPOSITES.get(model.root.name) is not formula.root:
        return formula
    place, starts, nodes = formula.size - 2, subtree_starts(formula.nodes), list(formula.nodes)
    while isinstance(node := nodes[place], Operator) and node.name in _PRODUCTS:
        place = starts[place - 1] - 1
    if not isinstance(node, float):
        return formula
    nodes[place], nodes[-1] = -node, model.root
    return formula.like(nodes)
