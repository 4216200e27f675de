import random
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numba import njit

from sapwood import Model
from sapwood.run.fingerprints import fingerprint
from sapwood.run.packing import pack, unpack

NESTED = np.dtype([("flag", "?"), ("pair", [("a", "i1"), ("b", "f8")], (2,))], align=True)


class Pair(NamedTuple):
    left: object
    right: object


class Walker(Model):
    sample = update = None

    def __init__(self, **attributes):
        vars(self).update(attributes)


def through_a_file(value, start=None):
    return unpack(msgspec.msgpack.decode(msgspec.msgpack.encode(pack(value))), start)


leaves = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(),
    arrays(st.sampled_from(["f8", "i4", "u8", "?"]), array_shapes(min_side=0, max_side=3)),
)
states = st.recursive(
    leaves,
    lambda parts: st.one_of(
        st.lists(parts, max_size=3),
        st.tuples(parts, parts),
        st.builds(Pair, parts, parts),
        st.dictionaries(st.integers(), parts, max_size=2),
    ),
    max_leaves=6,
)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(states)
def test_any_state_comes_back_as_it_was(state):
    restored = through_a_file(state)
    assert repr(restored) == repr(state)
    assert fingerprint(restored) == fingerprint(state)


def test_records_keep_the_layout_that_kernels_were_compiled_for():
    records = np.zeros(3, NESTED)
    records["pair"]["b"] = 1.5
    restored = through_a_file(records)
    assert (restored.dtype, restored.dtype.isalignedstruct) == (NESTED, True)
    assert restored.flags.writeable and restored.flags.aligned
    assert restored.tobytes() == records.tobytes()


def test_a_model_keeps_its_random_stream_and_takes_its_functions_from_the_start():
    model = Walker(random=np.random.default_rng(5), rule=abs)
    model.random.normal(size=7)
    restored = through_a_file(model, Walker(random=None, rule=abs))
    assert (type(restored), restored.rule) == (Walker, abs)
    assert restored.random.normal() == model.random.normal()


def test_what_cannot_be_held_is_named():
    with pytest.raises(ValueError, match="cannot hold the model's SystemRandom"):
        pack(Walker(random=random.SystemRandom()))


def test_only_named_tuples_are_built_by_name():
    with pytest.raises(ValueError, match="unknown record"):
        unpack(["record", "builtins", "print", ["hello"]], None)


def test_a_compiled_function_counts_by_its_code():
    def operator(x, *, scale=1):
        return scale * x

    before = fingerprint(njit(operator))
    operator.__kwdefaults__ = {"scale": 2}
    assert fingerprint(njit(operator)) != before


def test_a_fingerprint_follows_content_and_not_layout():
    X = np.arange(12.0).reshape(4, 3)
    assert fingerprint(X) == fingerprint(np.asfortranarray(X)) != fingerprint(X.reshape(3, 4))
    assert fingerprint(lambda x: x + 1) == fingerprint(lambda x: x + 1)
    assert fingerprint(lambda x: x + 1) != fingerprint(lambda x: x + 2)
    assert fingerprint({"a": 64, "b": 1}) == fingerprint({"b": 1, "a": 64.0})


def test_a_fingerprint_follows_what_a_function_is_given_or_reads():
    settings = {"rates": [1.0, 2.0]}

    def rate(place):
        return settings["rates"][place]

    before = fingerprint(partial(rate, 0))
    assert before == fingerprint(partial(rate, 0)) != fingerprint(partial(rate, 1))
    settings["rates"][0] = 3.0
    assert fingerprint(partial(rate, 0)) != before
