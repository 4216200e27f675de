"""Every algorithm's settings are checked against their annotations."""

import math
from dataclasses import fields

import numpy as np
import pytest

import sapwood

KINDS = ("Terms", "Pipe", "Boap", "Gp", "Parts", "HillClimber", "RandomSearch")
FIELDS = [(kind, each.name) for kind in KINDS for each in fields(getattr(sapwood, kind))]


@pytest.mark.parametrize(("kind", "name"), FIELDS)
def test_a_bad_setting_is_refused_by_name(kind, name):
    for bad in (-1, "many", math.nan, math.inf, [1]):
        with pytest.raises(ValueError, match=rf"^{kind}\({name}=.*\): give"):
            getattr(sapwood, kind)(**{name: bad})


@pytest.mark.parametrize("bad", [None, True, 2.5])
def test_a_count_must_be_a_whole_number(bad):
    with pytest.raises(ValueError, match="give a whole number from 1 to 100000"):
        sapwood.Pipe(population_size=bad)


def test_numbers_are_kept_as_their_declared_types():
    settings = sapwood.Pipe(population_size=np.int8(5), epsilon=1, max_depth=None)
    assert (type(settings.population_size), type(settings.epsilon)) == (int, float)
