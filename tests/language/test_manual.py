import re
from pathlib import Path

from sapwood.language.formula import Formula

PAGE = (Path(__file__).parents[2] / "docs" / "formulas.md").read_text(encoding="utf-8")


def test_the_examples_run():
    namespace = {}
    for block in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(block, namespace)
    assert namespace["f"]([[2, 3, 4]]).tolist() == [25]
    assert (namespace["g"].depth, namespace["f"].size) == (4, 13)


def test_the_table_of_simplifications_is_true():
    section = PAGE.split("## Simplifying")[1].split("## ")[0]
    rows = re.findall(r"^\| `(.+?)` \| (?:`(.+?)` )?\| `(.+?)` \|$", section, re.MULTILINE)
    assert len(rows) == 8
    for text, argument, result in rows:
        assert str(Formula.parse(text).simplify(**eval(f"dict({argument})"))) == result
