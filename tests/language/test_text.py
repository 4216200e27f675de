import math
import random
import struct

import pytest

from sapwood.language.formula import Formula, Variable
from sapwood.language.nodes import MAX_SIZE
from sapwood.language.operators import OPERATORS


def postfix(text):
    return " ".join(getattr(n, "name", None) or f"{n:g}" for n in Formula.parse(text).nodes)


@pytest.mark.parametrize(
    ("text", "nodes"),
    [
        ("a - b - c", "a b sub c sub"),
        ("a - (b - c)", "a b c sub sub"),
        ("a + (b + c)", "a b c add add"),
        ("a/b*c", "a b div c mul"),
        ("a^b^c", "a b c pow pow"),
        ("(a^b)^c", "a b pow c pow"),
        ("-x^2", "x square neg"),
        ("(-x)^2", "x neg square"),
        ("pow(x, 2)", "x 2 pow"),
        ("x^-2*y", "x -2 pow y mul"),
        ("x^2^y", "x 2 y pow pow"),
        ("-2", "-2"),
        ("-(2)", "2 neg"),
        ("--2", "-2 neg"),
        ("-2^x", "2 x pow neg"),
        ("(-2)^x", "-2 x pow"),
        ("-a*b", "a neg b mul"),
        ("a - -2*b", "a -2 b mul sub"),
        ("(x > 2) - x", "x 2 gt x sub"),
        ("(a < b) < c + 1", "a b lt c 1 add lt"),
        ("if(a < b, pdiv(a, b), rlog(6e-34))", "a b lt a b pdiv 6e-34 rlog if"),
    ],
)
def test_text_means_what_it_does_in_mathematics_and_prints_back(text, nodes):
    assert postfix(text) == nodes
    assert str(Formula.parse(text)) == text


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("x**2.0 + x ** 3", "x^2 + x^3"),
        ("+3.0 * ((x))\n", "3*x"),
        ("a % b*c", "pdiv(a, b)*c"),
        ("ln (x) + arcsin(.5) + add(1., 1E+20)", "log(x) + asin(0.5) + (1 + 1e20)"),
        ("3.141592653589793 * -pi", "pi*-pi"),
        ("`x`", "x"),
    ],
)
def test_other_spellings_are_understood(text, printed):
    assert str(Formula.parse(text)) == printed


def test_pi_is_the_constant_unless_quoted():
    assert Formula.parse("pi*`pi`").nodes == (math.pi, Variable("pi"), OPERATORS["mul"])


def test_random_formulas_round_trip_and_need_every_bracket(random_formula):
    rng = random.Random(0)
    operators = [*OPERATORS, *["neg", "pow", "square", "sub", "mul"] * 4]
    for _ in range(1500):
        formula = random_formula(
            rng, rng.randint(1, 20), operators, constants=(2, -2, math.pi, -0.0)
        )
        text = str(formula)
        assert Formula.parse(text) == formula
        opened = []
        for end, character in enumerate(text):
            if character == "(":
                opened.append(end)
            elif character == ")" and not text[: (start := opened.pop())][-1:].isalpha():
                try:
                    bare = Formula.parse(text[:start] + text[start + 1 : end] + text[end + 1 :])
                except ValueError:
                    continue
                assert bare != formula, text


def test_every_float_round_trips_to_the_bit():
    rng = random.Random(0)
    values = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(2000)]
    for value in filter(math.isfinite, [*values, -0.0, 5e-324, 1e16, 100.0]):
        assert Formula.parse(str(Formula.constant(value))).root.hex() == value.hex()


def test_any_name_round_trips(awkward_names):
    rng = random.Random(0)
    noise = ["".join(rng.choices("`a1_ (é²·\u0301\\", k=rng.randint(0, 5))) for _ in range(1000)]
    for name in [*awkward_names, *OPERATORS, *noise]:
        formula = -Formula.variable(name) * Formula.variable(name)
        assert Formula.parse(str(formula)) == formula
    assert (
        str(Formula.variable("Température") / Formula.variable("yield %"))
        == "Température/`yield %`"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "at its end: expected a number"),
        ("x +", "at its end"),
        ("2 x", "character 3 .*expected one of"),
        ("x <= 2", "expected one of"),
        ("(x", "never closed"),
        ("x)", "outside any bracket"),
        ("(1,5)", "Decimals take a point"),
        ("`x", "backtick is never closed"),
        ("x²", "backticks"),
        ("sine(x)", "unknown operator 'sine'"),
        ("min(x)", "min takes 2 arguments, not 1"),
        ("sin()", "expected a number"),
        ("a < b < c", "do not chain"),
        ("1e999", "too large"),
    ],
)
def test_bad_text_is_explained(text, message):
    with pytest.raises(ValueError, match=message):
        Formula.parse(text)


def test_any_text_either_round_trips_or_is_refused():
    rng = random.Random(0)
    pieces = [*"x2-+*/^()<,` .e", "sin(", "min(", "pi"]
    parsed = 0
    for _ in range(5000):
        try:
            formula = Formula.parse("".join(rng.choices(pieces, k=rng.randint(1, 6))))
        except ValueError:
            continue
        parsed += 1
        assert Formula.parse(str(formula)) == formula
    assert parsed > 200


@pytest.mark.parametrize("opening", ["sin(", "x - (", "-(x*"])
def test_depth_has_no_limit(opening):
    formula = Formula.parse(opening * 5000 + "x" + ")" * 5000)
    assert formula.depth > 5000
    assert Formula.parse(str(formula)) == formula


@pytest.mark.parametrize(
    "text", ["x" + "+x" * MAX_SIZE, "x" * 10_000_001], ids=["nodes", "characters"]
)
def test_text_past_the_limits_is_refused(text):
    with pytest.raises(ValueError, match="the limit is"):
        Formula.parse(text)
