import ctypes
import math
import random
import shutil
import sqlite3
import subprocess
import sys

import duckdb
import ironcalc
import numpy as np
import pytest
import sympy
from matplotlib.mathtext import MathTextParser
from scipy import special

from sapwood.language.export import symbolic
from sapwood.language.formula import Formula
from sapwood.language.operators import OPERATORS, RESERVED, Operator

parse = Formula.parse
BESSEL = {"besselj": special.jv}
NOT_IN_SQL = ["erf", "gamma", "j0", "j1"]
EVERYWHERE = [name for name in OPERATORS if name not in NOT_IN_SQL]


def run_python(formula, X, tmp_path):
    namespace = {}
    exec(formula.to_python(), namespace)
    return namespace["formula"](X)


def run_c(formula, X, tmp_path):
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    library = tmp_path / f"{len(list(tmp_path.iterdir()))}.so"
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-shared", "-fPIC"]
    subprocess.run(
        ["gcc", *flags, "-xc", "-", "-o", library, "-lm"], input=formula.to_c().encode(), check=True
    )
    function = ctypes.CDLL(library).formula
    function.restype = ctypes.c_double
    return [function((ctypes.c_double * len(row))(*row)) for row in X]


def run_sql(connection, formula, X, kind="DOUBLE"):
    names = ", ".join('"{}" {}'.format(name.replace('"', '""'), kind) for name in formula.columns)
    connection.execute(f"CREATE TABLE t ({names})")
    connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(formula.columns))})", X)
    values = [row[0] for row in connection.execute(f"SELECT {formula.to_sql()} FROM t").fetchall()]
    connection.close()
    return values


def run_duckdb(formula, X, tmp_path):
    return run_sql(duckdb.connect(), formula, X)


def run_sqlite(formula, X, tmp_path):
    return run_sql(sqlite3.connect(":memory:"), formula, X)


def run_excel(formula, X, tmp_path):
    sheet = ironcalc.create("sheet", "en", "UTC", "en")
    last = len(formula.columns) + 1
    for row, values in enumerate(X, start=2):
        for column, value in enumerate(values, start=1):
            sheet.update_cell_with_number(0, row, column, value)
        sheet.set_user_input(0, row, last, formula.to_excel(row))
    sheet.evaluate()
    return [sheet.get_cell_value(0, row + 2, last) for row in range(len(X))]


def run_sympy(formula, X, tmp_path):
    symbols = [sympy.Symbol(name) for name in formula.columns]
    function = sympy.lambdify(symbols, formula.to_sympy(), ["math", BESSEL], dummify=True)
    return [function(*row) for row in X]


@pytest.fixture(params=[run_python, run_c, run_duckdb, run_sqlite, run_excel, run_sympy])
def run(request, tmp_path):
    return lambda formula, X: request.param(formula, np.asarray(X, float).tolist(), tmp_path)


def test_the_cases_that_trip_other_tools_agree(run, reference):
    X = np.random.default_rng(0).uniform(1, 3, (5, 2))
    for text in [
        "sqrt(x)",
        "x^(1/3)",
        "x*sin(2)",
        "-x^2",
        "(x > 2) - x",
        "7",
        "x",
        "--x - -2",
        "(-2)^3*x",
        "1/2*x",
        "(x > 0)/((x > 0) + (x > 0))",
        "2^x^0.5",
        "6e-34*x/1e20",
        "pi*x - -pi",
    ]:
        formula = parse(text, columns=["unused", "x"])
        assert list(run(formula, X)) == pytest.approx(reference(formula, X), rel=1e-12, abs=0), text


def test_there_is_no_hidden_guard(run):
    values = run(parse("a/b + 1/c + log(c)"), [[1, 0.0005, 0.0009]])
    assert values[0] == pytest.approx(2000 + 1 / 0.0009 + math.log(0.0009), rel=1e-12)


def test_protection_is_spelled_out(run):
    values = run(parse("pdiv(3, x) + 10*rlog(x)"), [[0], [-2], [1e-9]])
    assert list(values) == pytest.approx([1, -1.5 + 10 * math.log(2), 3e9 + 10 * math.log(1e-9)])


def test_random_formulas_with_every_operator_agree(run, random_formula, stable_reference):
    rng = random.Random(0)
    X = np.random.default_rng(0).uniform(-1, 1, (6, 3))
    seen = set()
    while len(seen) < len(EVERYWHERE):
        formula = random_formula(rng, 20, EVERYWHERE, constants=(2, 0.5, -0.3, 0.81))
        expected = stable_reference(formula, X)
        if np.isfinite(expected).all() and expected.std() > 0:
            assert list(run(formula, X)) == pytest.approx(expected, rel=1e-9), formula
            seen |= {node for node in formula.nodes if isinstance(node, Operator)}


@pytest.mark.parametrize("runner", [run_python, run_c, run_excel, run_sympy])
@pytest.mark.parametrize("name", NOT_IN_SQL)
def test_a_function_that_sql_lacks_agrees_elsewhere(name, runner, reference, tmp_path):
    formula, X = parse(f"2/{name}(-x)^2 - {name}(x + 1)"), [[-3.3], [0.4], [1.7], [11.2]]
    # IronCalc works these functions out to fewer digits.
    tolerance = 1e-6 if runner is run_excel else 1e-12
    assert list(runner(formula, X, tmp_path)) == pytest.approx(reference(formula, X), tolerance)
    with pytest.raises(ValueError, match=f"sql export has no {name} function. Export to c, "):
        formula.to_sql()


def test_awkward_names_stay_distinct_plain_variables(run, awkward_names, reference):
    formula = sum((k + 2) * Formula.variable(name) for k, name in enumerate(awkward_names))
    X = np.random.default_rng(0).uniform(1, 3, (2, len(awkward_names)))
    formula = formula.with_columns(awkward_names[::-1])
    assert list(run(formula, X)) == pytest.approx(reference(formula, X))


def test_awkward_names_are_read_back_from_sympys_text(awkward_names):
    text = symbolic.to_sympy_text(sum(map(Formula.variable, awkward_names)))
    assert {symbol.name for symbol in sympy.sympify(text).args} == set(awkward_names)


def test_a_users_forms_are_used_and_bracketed(run):
    forms = dict.fromkeys(["python", "c", "sql", "excel"], "{0}*{0} + 1") | {
        "sympy": lambda a: a * a + 1
    }
    formula = parse("2*bump(x + 1)", [Operator("bump", 1, lambda a: a * a + 1, forms=forms)])
    assert list(run(formula, [[2]])) == [20]


def test_only_an_export_that_needs_a_missing_form_complains(run):
    formula = parse("erf(x)", [math.erf])
    assert formula.to_latex() == r"\mathrm{erf}\left(x\right)"
    with pytest.raises(ValueError, match=r"'erf' has no form .* forms="):
        run(formula, [[1]])


@pytest.mark.parametrize("runner", [run_python, run_c])
def test_code_takes_deep_formulas_and_undefined_values(runner, reference, tmp_path):
    deep = parse("pdiv(1, x + " * 1000 + "x" + ")" * 1000)
    assert runner(deep, [[1.0]], tmp_path) == pytest.approx(reference(deep, [[1.0]]))
    assert runner(parse("x + 1/0"), [[1.0]], tmp_path)[0] == math.inf
    assert math.isnan(runner(parse("min(x, (-8)^0.5)"), [[1.0]], tmp_path)[0])


LARGE = {
    "wide": " + ".join(f"{k % 7}.5*x" for k in range(2501)),
    "left": "(" * 500 + "x" + "*0.5 - t1)" * 500,
    "right": "0.5 - x*(" * 500 + "t1" + ")" * 500,
    "calls": "cos(" * 1000 + "x" + ")" * 1000,
    "cases": "if(x > 0.7, t1, 0.001 + " * 500 + "x" + ")" * 500,
    "repeating": "rlog(max(x, 3 + " * 334 + "t1" + "))" * 334,
    "wide and deep": " - ".join(["sin(" * 30 + "x + t1" + ")" * 30] * 40),
}


@pytest.mark.parametrize("runner", [run_python, run_c, run_duckdb, run_sqlite])
@pytest.mark.parametrize("shape", LARGE)
def test_code_runs_at_10000_nodes_and_at_a_depth_of_1000(shape, runner, reference, tmp_path):
    formula, X = parse(LARGE[shape], columns=["x", "t1"]), [[0.5, 2.0], [0.9, 0.25]]
    assert list(runner(formula, X, tmp_path)) == pytest.approx(reference(formula, X), rel=1e-9)


@pytest.mark.parametrize("runner", [run_duckdb, run_sqlite])
def test_sql_runs_whatever_is_nested(runner, random_formula, reference, tmp_path):
    rng, X = random.Random(0), [[0.5, 0.7, 0.9], [2.0, -1.0, 0.0]]
    total = ["add", "sub", "neg", "sin", "abs", "min", "lt", "if", "rlog", "pdiv"]
    for _ in range(8):
        formula = Formula.parse("x", columns=list("xyz"))
        for operator in map(OPERATORS.get, rng.choices(total, k=40)):
            arguments = [
                formula,
                *(random_formula(rng, 3, total) for _ in range(operator.arity - 1)),
            ]
            formula = Formula.apply(operator, *rng.sample(arguments, len(arguments)))
        assert runner(formula, X, tmp_path) == pytest.approx(reference(formula, X)), formula


@pytest.mark.parametrize("connect", [duckdb.connect, sqlite3.connect])
def test_sql_divides_integers_truly_and_hands_on_null(connect):
    formula = parse("min(a/b, 9)")
    assert run_sql(connect(":memory:"), formula, [[1, 2], [None, 2]], "INTEGER") == [0.5, None]


def test_sql_refuses_names_that_it_would_confuse():
    with pytest.raises(ValueError, match="only in case"):
        parse("M*m").to_sql()
    assert '"big"' in parse("M*m").to_sql(names={"M": "big"})


def test_excel_counts_days_from_before_1900(tmp_path):
    new_year_2000 = 36526
    assert run_excel(parse('days(d, "1850-01-01")'), [[new_year_2000]], tmp_path) == [54786]


def test_excel_takes_no_root_of_a_negative_number_and_survives_a_huge_exponential(tmp_path):
    for text in ("x^0.3333333333333333", "x^(1/3)"):
        assert run_excel(parse(text), [[-8], [8]], tmp_path) == ["#NUM!", pytest.approx(2)]
        assert "A2<0" in parse(text).to_excel()  # Excel's own POWER would give -2.
    assert run_excel(parse("x^(1 + 2)"), [[-2]], tmp_path) == [-8]
    assert run_excel(parse("1/(1 + 5*exp(x))"), [[800], [0]], tmp_path) == pytest.approx([0, 1 / 6])


def test_excel_reads_the_columns_in_order():
    assert parse("x0 + x26/x702").to_excel() == "=A2 + AA2 / AAA2"


@pytest.mark.parametrize(
    ("export", "text", "message"),
    [
        ("to_sql", "rlog(" * 1300 + "x" + ")" * 1300, "too large for SQL"),
        ("to_excel", "x" + " + x" * 2000, "8,192 characters"),
        ("to_excel", f"by(g, {', '.join(f'{k}: 1' for k in range(500))})", "8,192 characters"),
        ("to_excel", "sin(" * 65 + "x" + ")" * 65, "Excel allows 64"),
        ("to_excel", "x16384", "a sheet has 16,384"),
        ("to_sympy", "sin(" * 1000 + "x" + ")" * 1000, r"sys.setrecursionlimit\(20000\)"),
        ("to_sympy", "x" + " + x" * 10_000, "too large for SymPy"),
    ],
    ids=range(7),
)
def test_what_a_target_cannot_hold_is_refused(export, text, message):
    with pytest.raises(ValueError, match=message):
        getattr(parse(text), export)()


def test_sympy_gets_exact_numbers_and_plain_symbols():
    x, e, pi = sympy.symbols("x E pi")
    third = sympy.Rational(1, 3)
    assert parse("2*x^1.5 + pi*E^0.3333333333333333 - 0.25*`pi`").to_sympy() == (
        2 * x ** sympy.Rational(3, 2) + sympy.pi * e**third - pi / 4
    )
    assert parse("x^-60.5").to_sympy().exp == sympy.Rational(-121, 2)
    for value in (0.123456789012345678, 6e-34, 6.02e23, 0.3333):
        number = Formula.constant(value).to_sympy()
        assert number.is_Float
        assert float(number) == value


def test_sympy_takes_long_sums_and_towers_of_powers():
    assert len(parse(" + ".join(f"x{k}" for k in range(5001))).to_sympy().args) == 5001
    assert parse("asin(9)").to_sympy() is sympy.nan
    assert parse("exp(1e300 + log(atan(9)))").to_sympy() == sympy.oo
    assert parse("9^9^9^9").to_sympy() == sympy.oo
    assert parse("(" * 40 + "2*x" + ")^2" * 40).to_sympy().has(sympy.Symbol("x"))


def test_sympy_takes_runs_that_are_nested_to_the_right():
    a, b, c, d = sympy.symbols("a b c d")
    assert parse("a - (b - (c + d))").to_sympy() == a - b + c + d
    assert parse("a/(b/(c*d))").to_sympy() == a * c * d / b
    assert (
        len(parse("".join(f"x{k} - (" for k in range(999)) + "a" + ")" * 999).to_sympy().args)
        == 1000
    )


def test_sympy_keeps_the_value_of_a_formula_that_it_does_not_rewrite(
    random_formula, stable_reference, monkeypatch
):
    monkeypatch.setattr(symbolic, "MAX_EVALUATED_SIZE", 0)
    rng, X, compared = random.Random(1), [[0.3, -0.6, 0.8]], 0
    for _ in range(60):
        formula = random_formula(rng, 14, sorted(RESERVED - {"min", "max"}))
        if np.isfinite(expected := stable_reference(formula, X)[0]):
            compared += 1
            function = sympy.lambdify(sympy.symbols("x y z"), formula.to_sympy(), "math")
            assert function(*X[0]) == pytest.approx(expected), formula
            read_back = sympy.sympify(symbolic.to_sympy_text(formula))
            assert float(read_back.subs(zip("xyz", X[0], strict=True))) == pytest.approx(expected)
    assert compared > 20


@pytest.mark.parametrize("shape", ["right", "calls"])
def test_sympy_goes_as_deep_as_the_recursion_limit_allows(shape):
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(20_020)
    try:
        assert symbolic.to_sympy_text(parse(LARGE[shape])).count("(") >= 499
    finally:
        sys.setrecursionlimit(usual)


@pytest.mark.parametrize(
    "opening",
    ["tanh(x - ", "sinh(0.1*x - 0.5*", "tan(0.1*x - 0.5*", "(x < 1 + ", "sin(rlog(x + 2)*"],
)
def test_sympy_takes_what_it_would_otherwise_multiply_out(opening, reference):
    formula = parse(opening * 15 + "x" + ")" * 15)
    function = sympy.lambdify(sympy.Symbol("x"), formula.to_sympy(), "math")
    assert function(0.7) == pytest.approx(reference(formula, [[0.7]])[0])


def test_sympy_expressions_equal_those_written_by_hand():
    x, y = sympy.symbols("x y")
    assert parse("2*y*tanh(x)^2 - x + sin(y)").to_sympy() == 2 * y * sympy.tanh(
        x
    ) ** 2 - x + sympy.sin(y)
    assert parse("(x > 2) - x").to_sympy() == sympy.Piecewise((1, x > 2), (0, True)) - x


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("G*m1*m_2/r^2", r"\frac{G \, m_{1} \, m_{2}}{r^{2}}"),
        ("-(a + b)*2 - -c", r"-\left(a + b\right) \cdot 2 - \left(-c\right)"),
        ("2*(1/3)", r"2 \cdot \frac{1}{3}"),
        ("(a/b)^(c + 1)", r"\left(\frac{a}{b}\right)^{c + 1}"),
        ("1e-9^x", r"\left(1 \times 10^{-9}\right)^{x}"),
        ("sqrt(abs(theta - pi))", r"\sqrt{\left|\theta - \pi\right|}"),
        ("(x > 2) - x", r"\left[x > 2\right] - x"),
        ("`yield %` + `pi`", r"\mathrm{yield\ \%} + \mathrm{pi}"),
        ("Δt*λ", r"\mathrm{{\Delta}t} \, \mathrm{{\lambda}}"),
        ("x1 + x_1", r"\mathrm{x1} + \mathrm{x\_1}"),
    ],
)
def test_latex_reads_as_on_paper(text, latex):
    assert parse(text).to_latex() == latex


@pytest.mark.filterwarnings("ignore")
def test_latex_typesets_every_operator_and_name(awkward_names):
    names = [Formula.variable(name) for name in awkward_names]
    calls = [Formula.apply(o, *names[: o.arity]) for o in OPERATORS.values()]
    assert len({name.to_latex() for name in names}) == len(names)
    parser = MathTextParser("path")
    for formula in names + calls:
        assert parser.parse(f"${formula.to_latex()}$").width > 0
