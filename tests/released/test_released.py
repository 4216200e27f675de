"""Models that earlier releases saved open whole."""

import json

import pytest
from sklearn.base import clone

import sapwood
from sapwood.estimators.fitted import KINDS
from sapwood.estimators.saved_format import VERSION
from tests.released.record import FITS, MODELS, RECORDS, X, Y, bump, load, shown

NAMES = sorted(path.stem for path in MODELS.iterdir())


def assert_holds(seen, recorded, place):
    """A later release may show more than was recorded, and nothing different."""
    if isinstance(recorded, dict):
        for key, item in recorded.items():
            assert key in seen, f"{place} has lost {key}"
            assert_holds(seen[key], item, f"{place}.{key}")
    elif isinstance(recorded, list):
        assert len(seen) == len(recorded), place
        for number, pair in enumerate(zip(seen, recorded, strict=True)):
            assert_holds(*pair, f"{place}[{number}]")
    elif isinstance(recorded, float):
        assert seen == recorded or seen == pytest.approx(recorded, 1e-9, 0, nan_ok=True), place
    else:
        assert seen == recorded, place


def test_every_kind_has_a_file():
    assert {name.rpartition("_")[0] for name in NAMES} >= set(FITS)
    newest = MODELS.glob(f"*_v{VERSION}.json")
    assert {json.loads(path.read_bytes())["kind"] for path in newest} == set(KINDS)


@pytest.mark.parametrize("name", NAMES)
def test_a_model_shows_what_it_did_at_its_release_and_can_be_saved_again(name, tmp_path):
    recorded, model = json.loads((RECORDS / f"{name}.json").read_bytes()), load(name)
    assert_holds(shown(model, name), recorded, name)
    assert model.summary()
    model.save(tmp_path / "again.json")
    assert_holds(shown(sapwood.load(tmp_path / "again.json", [bump]), name), recorded, name)


@pytest.mark.parametrize("name", ["error_bars_v1", "pipe_v1", "boap_v1"])
def test_a_saved_distribution_still_starts_a_fit(name):
    model = load(name)
    again = clone(model).set_params(prior=model.distribution_).fit(X, Y)
    assert again.score(X, Y) > 0.99
