import re
import runpy
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "evolve.md"


def test_the_code_on_the_page_runs_and_finds_the_cube(tmp_path):
    script = tmp_path / "page.py"
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)))
    names = runpy.run_path(str(script))
    assert names["result"].best_fitness < 1e-9
    assert names["search"].best_fitness < 1e-9
