import re
import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def run_page(name, folder):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / name).read_text("utf-8"), re.S)
    script = folder / "page.py"
    script.write_text("\n".join(blocks))
    return runpy.run_path(str(script))


def test_the_page_on_evolve_finds_the_cube(tmp_path):
    names = run_page("evolve.md", tmp_path)
    assert names["result"].best_fitness < 1e-9
    assert names["search"].best_fitness < 1e-9


def test_the_page_on_boap_learns_edges_and_prints_the_genome_that_it_shows(tmp_path):
    names = run_page("boap.md", tmp_path)
    assert names["network"].edges
    assert f"# {names['genome']}\n" in (DOCS / "boap.md").read_text("utf-8")


def test_the_page_on_the_search_finds_both_laws(tmp_path):
    names = run_page("search.md", tmp_path)
    assert names["first"].stop_reason_ == names["related"].stop_reason_ == "solved"


def test_the_page_on_classification_tells_its_classes_apart(tmp_path):
    names = run_page("classification.md", tmp_path)
    assert names["model"].score(names["X"], names["y"]) > 0.9


def test_the_page_on_forecasting_finds_its_season(tmp_path):
    assert run_page("forecasting.md", tmp_path)["model"].season_.period == 12
