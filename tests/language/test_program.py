import functools
import itertools
import pickle
import typing
from collections.abc import Callable
from fractions import Fraction
from typing import TypeVar

import numpy as np
import pytest

from sapwood import Evolution, Formula, Program, RandomSearch, TruthTable, evaluate
from sapwood.language.logic import all_rows
from sapwood.language.operators import OPERATORS

GATES = "and or not xor nand nor if"
T = TypeVar("T")


def programs(count=200, **space):
    return Evolution(algorithm=RandomSearch(batch_size=count), random_state=0, **space).ask()


def by_rows(program, X):
    return np.array([program.function(*row) for row in X.tolist()])


def head(items: list[int]) -> int:
    return items[0]


def push(item: int, items: list[int]) -> list[int]:
    return [item, *items]


def show(number: int) -> str:
    return str(number)


def first(a: T, b: T, c: T, d: T) -> T:
    return a


TYPED = {
    "variables": {"items": list[int], "text": str},
    "operators": [head, push, show, first, "+", "neg", "square", "<", "not", "if"],
    "returns": str,
    "constants": [-2, 3, "it's", "'); import os #"],
    "max_size": 25,
}


@pytest.mark.parametrize("returns", [bool, [bool] * 3])
def test_a_function_a_table_and_the_kernel_agree_on_logic(returns):
    X = all_rows(12)[:2100]  # The last block of words is part full.
    y = np.random.default_rng(0).integers(2, size=(len(X), np.size(returns)))
    table = TruthTable(X, y)
    drawn = programs(40, variables=12, operators=GATES, returns=returns)
    wrong = [by_rows(program, X).reshape(y.shape) != y for program in drawn]
    assert table.wrong_each(drawn).tolist() == [each.sum() for each in wrong]
    for program, expected in zip(drawn, wrong, strict=True):
        assert (table.errors(program) == expected.T.ravel()).all()
        assert ((program(X.astype(float)).reshape(y.shape) != y) == expected).all()


@pytest.mark.parametrize("space", [TYPED, {"variables": 4, "operators": GATES}])
def test_a_printed_program_reads_back_and_its_source_runs(space):
    search = Evolution(**space)
    row = ([4, 5], "a") if space is TYPED else (True, False, False, True)
    for program in programs(**space):
        again = search.parse(str(program))
        assert str(again) == str(program)
        assert pickle.loads(pickle.dumps(program)) == program
        names = {"head": head, "push": push, "show": show, "first": first}
        exec(program.to_python(), names)
        value = eval(str(program), names | dict(zip(program.columns, row, strict=True)))
        assert program.function(*row) == names["program"](*row) == again.function(*row) == value
        assert type(value) is space.get("returns", bool)


def last(items: list[T]) -> T:
    return items[-1]


@functools.cache
def length(text: str) -> int:
    return len(text)


def test_types_are_read_through_a_generic_list_a_cache_and_an_old_spelling():
    variables = {"words": typing.List[str], "counts": list[int]}  # noqa: UP006
    drawn = programs(variables=variables, operators=[last, length, "+"], returns=int, max_size=6)
    values = {str(program): program.function(["a", "abc"], [7]) for program in drawn}
    assert values["length(last(words)) + last(counts)"] == 10
    assert {type(value) for value in values.values()} == {int}


def test_simplifying_keeps_the_truth_table_and_never_lengthens():
    X, before, after = all_rows(4), 0, 0
    for program in programs(100, variables=4, operators=GATES, max_size=30, returns=[bool] * 2):
        short = program.simplify()
        assert (short(X) == program(X)).all() and short.size <= program.size
        before, after = before + program.size, after + short.size
    assert after < 0.7 * before


@pytest.mark.parametrize(
    ("long", "short"),
    [
        ("not not a", "a"),
        ("a and (a or b)", "a"),
        ("a or not a", "True"),
        ("a and b or a and not b", "a"),
        ("(a if a else b) and b", "b"),
    ],
)
def test_the_laws_of_logic_are_applied(long, short):
    search = Evolution(variables=["a", "b"], operators="and or not if")
    assert str(search.parse(long).simplify()) == short


def test_a_lazy_argument_runs_only_when_asked_and_no_action_is_shared_or_dropped():
    done = []

    def act() -> bool:
        done.append("act")
        return False

    def twice(body: Callable[[], bool]) -> bool:
        return body() | body()

    parse = Evolution(operators=[act, twice, "if", "or", "and"]).parse
    for text, count in [
        ("twice(lambda: act())", 2),
        ("twice(act()) if act() else act()", 2),
        ("act() or act() or act()", 3),
        ("act() and act()", 1),
    ]:
        done.clear()
        parse(text).simplify().function()
        assert len(done) == count


def test_a_program_of_actions_and_senses_returns_nothing():
    def move() -> None: ...

    def is_blocked() -> bool:
        return True

    drawn = programs(20, operators=[move, is_blocked, "if", "not"])
    assert {program.function() for program in drawn} == {None}


def test_outputs_share_a_part_but_a_guarded_one_stays_behind_its_guard():
    adder = Evolution(variables=["a", "b", "c"], operators="and or xor", returns=tuple[bool, bool])
    program = adder.parse("xor(xor(a, b), c), a and b or xor(a, b) and c")
    assert program.to_python().count("a != b") == 1
    for row in itertools.product([False, True], repeat=3):
        assert program.function(*row) == (sum(row) % 2, sum(row) // 2)
    guarded = Evolution(variables={"x": float}, operators="+ / if").parse(
        "x / x + x / x if x > 0 else x"
    )
    assert guarded.function(0.0) == 0


def test_a_formula_becomes_a_plain_function():
    X = np.random.default_rng(0).uniform(0.1, 0.9, (1, 2))
    for formula in programs(400, variables=2, operators=list(OPERATORS), max_size=6):
        if np.isfinite(expected := formula(X)[0]):
            try:
                value = Program.from_formula(formula).function(*X[0].tolist())
            except (ArithmeticError, ValueError):  # such as 1/(1/0), where NumPy goes on
                continue
            assert value == pytest.approx(expected)
    assert Program.from_formula(Formula.parse("(-2)^2*x")).function(3.0) == 12


def program(text: str) -> str:
    return text


def test_one_type_may_have_any_real_constant_and_another_none():
    space = {"variables": {"x": float, "n": int}, "operators": "+ < if", "returns": float}
    drawn = programs(**space, constants={float: True, int: False})
    values = [node.value for each in drawn for node in each.nodes if hasattr(node, "value")]
    assert {type(value) for value in values} == {float}


def anonymous(value: str) -> int:
    return len(value)


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (
            {"variables": {"n": int}, "operators": [head], "returns": str},
            "can be finished.*type str or list",
        ),
        ({"operators": [push, head], "returns": int}, "needs leaves"),
        ({"variables": {"s": str}, "operators": [anonymous], "max_size": 1}, "too small"),
        ({"variables": ["s"], "operators": [head, show]}, "Give each variable a type"),
        ({"variables": {"n": int, "s": str}, "operators": [show, anonymous]}, "returns=int"),
        (
            {"variables": {"s": str}, "operators": [anonymous, show, head], "returns": int},
            "use head",
        ),
        ({"variables": ["a b"], "operators": "and"}, "cannot name"),
        ({"variables": ["\N{MICRO SIGN}"], "operators": "and"}, "Python reads"),
        ({"variables": {"s": str}, "operators": [program]}, "Rename that primitive"),
        ({"variables": {"s": str}, "operators": [len]}, "any of the variables"),
        ({"variables": 1, "constants": 5}, "constants=5"),
        ({"variables": {"n": int}, "operators": "+", "constants": {int: True}}, "range for int"),
        ({"variables": 1, "constants": {int: range(3), float: (0, 1)}}, "takes an int"),
        ({"variables": {"show": int}, "operators": [show]}, "two meanings"),
        ({"variables": 2, "operators": "and", "constants": ["a"]}, "type str"),
        ({"variables": 2, "operators": "and", "start": ["x0 or x1"]}, "no program"),
        ({"variables": 2, "operators": "not", "start": ["not " * 500 + "x0"]}, "levels|read"),
    ],
)
def test_a_language_that_cannot_work_is_refused_at_the_start(space, message):
    with pytest.raises(ValueError, match=message):
        Evolution(**space)


def test_several_outputs_of_any_type_are_columns_and_a_text_is_no_row():
    search = Evolution(variables={"text": str}, operators=[length], returns=[str, int])
    both = search.parse("text, length(text)")
    assert both([["a"], ["bc"]]).tolist() == [["a", 1], ["bc", 2]]
    with pytest.raises(ValueError, match="rows of 1"):
        both(["a", "bc"])


def stretch(number: int, factor: Fraction) -> int:
    return int(number * factor)


@pytest.mark.parametrize(
    ("operator", "constant"), [(stretch, Fraction(1, 2)), ("neg", 2)], ids=["object", "sign"]
)
def test_a_search_starts_from_any_program_of_its_space(operator, constant):
    space = {"variables": {"n": int}, "operators": [operator], "constants": [constant]}
    for each in programs(5, max_size=3, **space):
        assert Evolution(start=each, **space).ask()[0] == each


def test_evaluate_refuses_a_program():
    with pytest.raises(TypeError, match="must hold Formulas"):
        evaluate(programs(1, variables=2, operators="and"), [[0, 1]])


def test_a_truth_table_refuses_what_it_cannot_score():
    table = TruthTable.of(lambda a, b: a and b, 2)
    with pytest.raises(ValueError, match="only 0 and 1"):
        TruthTable([[2]], [1])
    for program in (programs(1, variables=3, operators="and")[0], Formula.parse("x0*x1")):
        with pytest.raises(ValueError, match="2 variables and 1 output"):
            table.wrong(program)


def test_a_program_reads_a_mapping_by_name_and_takes_numbers_for_its_flags():
    space = {"variables": {"on": bool, "n": int}, "operators": "+ if", "constants": False}
    one = Evolution(**space, returns=int).parse("n + n if on else n")
    assert one({"n": [3, 4], "on": [1, 0]}).tolist() == [6, 4]
    both = Evolution(variables={"n": int}, operators=[show, "+"], returns=[int, str])
    assert both.parse("(n + n, show(n))")([[3]]).tolist() == [[6, "3"]]


def test_a_constant_of_any_type_is_passed_by_name():
    def halve(share: Fraction) -> Fraction:
        return share / 2

    program = programs(1, operators=[halve], constants=[Fraction(1, 3)], max_size=2)[0]
    assert program.function() == Fraction(1, 3 * program.size)
    assert program.to_python().startswith("part1 = Fraction(1, 3)\n")


def test_simplifying_keeps_a_guard_before_what_it_guards():
    def is_unit(n: int) -> bool:
        return 1 // n == 1

    search = Evolution(variables={"ok": bool, "n": int}, operators=["and", "or", is_unit])
    short = search.parse("(ok and ok) and (is_unit(n) or is_unit(n))").simplify()
    assert str(short) == "ok and is_unit(n)" and short.function(False, 0) is False
