import re
import shlex
import tomllib
from pathlib import Path

import pytest

import sapwood
from sapwood.extras import REQUIREMENTS, install_line


@pytest.mark.parametrize("name", sapwood.__all__)
def test_every_public_name_loads(name):
    assert getattr(sapwood, name).__module__.startswith("sapwood.")
    assert name in dir(sapwood)


def test_another_name_is_an_attribute_error():
    assert not hasattr(sapwood, "SymbolicRegresor")


@pytest.mark.parametrize("extra", REQUIREMENTS)
def test_the_line_for_a_missing_extra_installs_what_the_project_declares(extra):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    declared = project["project"]["optional-dependencies"][extra]
    assert shlex.split(install_line(extra)) == ["python", "-m", "pip", "install", *declared]


@pytest.mark.parametrize("page", ["README.md", "docs/transformer.md"])
def test_the_first_example_prints_what_it_says(capsys, page):
    text = (Path(__file__).parents[1] / page).read_text(encoding="utf-8")
    example = re.search(r"```python\n(.*?)```", text, re.DOTALL)[1]
    exec(example, {})
    assert capsys.readouterr().out.strip() == example.rpartition("# ")[2].strip()
