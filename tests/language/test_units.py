"""Reading units, and working out those of a formula's constants."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sapwood import Formula
from sapwood.language.units.inference import Quantity, dimensioned, with_units
from sapwood.language.units.unit import PURE, read_unit, split_header

UNITS = {k: read_unit(v) for k, v in {"x": "m", "d": "km", "t": "s", "a": "deg", "n": ""}.items()}


def test_units_that_can_be_added_have_one_key():
    assert read_unit("J").key == (read_unit("N") * read_unit("m")).key != read_unit("kJ").key
    assert (read_unit("km/h") / read_unit("m/s")).scale == pytest.approx(1 / 3.6)
    assert str(read_unit("N") * read_unit("m") ** 2 / read_unit("kg") ** 2) == "N*m^2/kg^2"
    assert read_unit("degF").shift == pytest.approx(459.67)
    assert read_unit("-") == read_unit("") == PURE


@pytest.mark.parametrize(
    "text",
    [
        "furlongz",
        "m/(",
        "m+s",
        "10 m",
        "dB",
        "m^9^9^9",
        "m*" * 200,
        "m^1e999",
        "m\nx",
        "9⁹⁹⁹⁹⁹⁹⁹⁹⁹",
        "(9*m)^999999999",
        "hour^999999999",
    ],
)
def test_a_bad_unit_gets_one_line(text):
    with pytest.raises(ValueError, match=r"^(Cannot read the|The) unit [^\n]*$"):
        read_unit(text)


def test_powers_of_powers_are_multiplied_out():
    assert read_unit("(m^2/s^2)^0.5") == read_unit("m s⁻¹") == read_unit("m/s")


@pytest.mark.parametrize("opening", ["2 + x*(", "-(", "0.5*t - ("])
def test_a_deep_formula_gets_its_units(opening):
    formula = Formula.parse(opening * 1000 + "3" + ")" * 1000)
    nodes = with_units(formula, UNITS, read_unit("kg"))
    plain = Formula(n.value if isinstance(n, Quantity) else n for n in nodes)
    assert plain({"x": [0.5], "t": [2.0]}) == formula({"x": [0.5], "t": [2.0]})
    assert dimensioned(formula, UNITS, read_unit("kg"))


def test_an_index_in_a_header_is_no_unit():
    assert split_header("top speed [ m/s ]") == ("top speed", "m/s")
    assert [split_header(h)[1] for h in ("x[0]", "x[1]", "[m]", "x")] == [None] * 4


@pytest.mark.parametrize(
    ("text", "target", "expected"),
    [
        ("0.5*x/t*sin(n)", "m/s", []),
        ("4.9*t^2", "m", [(4.9, "m/s^2", False)]),
        ("x + 1000*d", "m", [(1000, "m/km", False)]),
        ("x + t", "m", [(1, "m/s", True)]),
        ("x*exp(-t/3) + 2", "m", [(3, "s", False), (2, "m", False)]),
        ("3*(x + 2*x)", "s", [(3, "s/m", False)]),
        ("sqrt(2*x)", "s", [(2, "s^2/m", False)]),
        ("cos(0.0175*a)", "", [(0.0175, "1/deg", False)]),
        ("if(x > 2, t, 5)", "s", [(2, "m", False), (5, "s", False)]),
    ],
)
def test_as_few_constants_as_possible_carry_a_unit(text, target, expected):
    nodes = with_units(Formula.parse(text), UNITS, read_unit(target))
    found = [(n.value, str(n.unit), n.implied) for n in nodes if isinstance(n, Quantity)]
    assert found == expected


def test_a_conversion_is_not_a_dimensioned_constant():
    assert not dimensioned(Formula.parse("x + 1000*d"), UNITS, read_unit("m"))
    assert not dimensioned(Formula.parse("T + 273.15"), {"T": read_unit("degC")}, read_unit("K"))
    assert dimensioned(Formula.parse("x + d"), UNITS, read_unit("m"))


FORMULAS = st.recursive(
    st.sampled_from([*map(Formula.variable, UNITS), Formula.constant(1.5)]),
    lambda parts: (
        st.builds(Formula.apply, st.sampled_from(["sqrt", "square", "atan"]), parts)
        | st.builds(Formula.apply, st.sampled_from(["add", "mul", "div", "max"]), parts, parts)
    ),
    max_leaves=8,
)


@given(FORMULAS, st.sampled_from(["m", "km/h", ""]))
@settings(max_examples=60, deadline=None, derandomize=True)
def test_a_formula_with_its_units_holds_in_any_system_of_units(formula, target):
    def size(unit):  # in a system whose metre is 1/3 and whose second is 1/7
        powers = dict(unit.dimension)
        return unit.scale * 3 ** powers.get("length", 0) * 7 ** powers.get("time", 0)

    nodes = with_units(formula, UNITS, read_unit(target))
    converted = Formula(n.value * size(n.unit) if isinstance(n, Quantity) else n for n in nodes)
    row = {name: np.array([1.1 + k]) for k, name in enumerate(UNITS)}
    there = converted({name: value * size(UNITS[name]) for name, value in row.items()})
    np.testing.assert_allclose(there, formula(row) * size(read_unit(target)), rtol=1e-9)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[("Nm", "N*m"), ("kNm", "kN*m"), ("Nmm", "N*mm"), ("Nm/rad", "N*m/rad"), ("Pas", "Pa*s")],
        *[("W/mK", "W/(m*K)"), ("W/m2K", "W/(m^2*K)"), ("W/m²K", "W/(m^2*K)"), ("Js", "J*s")],
        *[("J/kg K", "J/(kg*K)"), ("J/kgK", "J/(kg*K)"), ("J/mol·K", "J/(mol*K)")],
        *[("W/m^2 K", "W/(m^2*K)"), ("ms^-1", "m/s"), ("ms-2", "m/s^2"), ("m s⁻¹", "m/s")],
        *[("kg/m3", "kg/m^3"), ("kgm^-3", "kg/m^3"), ("cm2", "cm^2"), ("mm/s2", "mm/s^2")],
        *[("nm", "nm"), ("mK", "mK"), ("V/mK", "V/mK"), ("ms", "ms"), ("1/ms", "1/ms")],
        *[("cmH2O", "cmH2O"), ("kg*m/s**2", "kg*m/s^2"), ("m/s*kg", "m*kg/s"), ("m^0.5", "m^0.5")],
    ],
)
def test_a_unit_means_what_engineers_mean_by_it(typed, meant):
    assert str(read_unit(typed)) == meant


def test_a_constant_that_is_written_twice_has_one_unit():
    formula = Formula.parse("2*t + 2*t*exp(n)")
    nodes = with_units(formula, UNITS, UNITS["x"], ["k", None, "k", None, None])
    assert [str(node.unit) for node in nodes if isinstance(node, Quantity)] == ["m/s", "m/s"]


def test_a_fraction_may_be_an_exponent():
    assert not dimensioned(Formula.parse("(x^3)^(1/3)"), UNITS, UNITS["x"])
