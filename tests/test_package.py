import re
from pathlib import Path

import pytest

import sapwood


@pytest.mark.parametrize("name", sapwood.__all__)
def test_every_public_name_loads(name):
    assert getattr(sapwood, name).__module__.startswith("sapwood.")
    assert name in dir(sapwood)


def test_another_name_is_an_attribute_error():
    assert not hasattr(sapwood, "SymbolicRegresor")


@pytest.mark.parametrize("page", ["README.md", "docs/transformer.md"])
def test_the_first_example_prints_what_it_says(capsys, page):
    text = (Path(__file__).parents[1] / page).read_text(encoding="utf-8")
    example = re.search(r"```python\n(.*?)```", text, re.DOTALL)[1]
    exec(example, {})
    assert capsys.readouterr().out.strip() == example.rpartition("# ")[2].strip()
