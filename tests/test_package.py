import shlex
import tomllib
from pathlib import Path

import pytest

import sapwood
from sapwood.extras import REQUIREMENTS, install_line

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", sapwood.__all__)
def test_every_public_name_loads(name):
    assert getattr(sapwood, name).__module__.startswith("sapwood.")
    assert name in dir(sapwood)


def test_another_name_is_an_attribute_error():
    assert not hasattr(sapwood, "SymbolicRegresor")


@pytest.mark.parametrize("extra", REQUIREMENTS)
def test_the_line_for_a_missing_extra_installs_what_the_project_declares(extra):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    declared = project["project"]["optional-dependencies"][extra]
    assert shlex.split(install_line(extra)) == ["python", "-m", "pip", "install", *declared]


def test_the_citation_file_names_this_release():
    assert f"\nversion: {sapwood.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


@pytest.mark.parametrize("name", sapwood.__all__)
def test_the_reference_has_every_public_name(name):
    assert f"::: sapwood.{name}\n" in (ROOT / "docs" / "reference.md").read_text("utf-8")
