import base64
import re
import zipfile
from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import tostring

import numpy as np
import pytest

import sapwood
from sapwood import Formula
from sapwood.cli.main import main
from sapwood.report.equations import equation

RELEASED = Path(__file__).parents[1] / "released" / "models"
# The one with a user's operator opens only with that function.
FIXTURES = sorted(set(RELEASED.glob("*.json")) - set(RELEASED.glob("operator_*")))


@pytest.fixture(scope="module")
def pages(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for name, model in models.items():
        model.save_report(folder / f"{name}.html")
    return {name: folder / f"{name}.html" for name in models}


def test_every_kind_has_a_panel_for_each_formula_and_names_stay_text(models, pages):
    for name, path in pages.items():
        html, results = path.read_text("utf-8"), models[name]._fitted.results
        assert html.count("<article") == sum(len(result.front) for result in results)
        assert html.count("<script") == 1
        assert not re.search(r'<b>|<i>|\bsrc=|href="(?!data:)|url\(|\bnan[ h]', html), name
        workbook = base64.b64decode(re.search(r'base64,([^"]*)"', html)[1])
        assert b"<f>" in zipfile.ZipFile(BytesIO(workbook)).read("xl/worksheets/sheet1.xml")


def test_the_page_lists_each_groups_constants(models, pages):
    [row] = [line for line in models["groups"].summary().splitlines() if line.startswith("  plain")]
    html = pages["groups"].read_text("utf-8")
    assert row in html and "<var>c1</var>" in html


@pytest.mark.parametrize(("scheme", "is_light"), [("light", True), ("dark", False)])
def test_a_click_on_the_front_shows_that_formula(browser, models, pages, table, scheme, is_light):
    model, trouble = models["regressor"], []
    page = browser.new_context(color_scheme=scheme, offline=True).new_page()
    page.on("console", lambda event: trouble.append(event))
    page.on("pageerror", lambda event: trouble.append(event))
    page.goto(pages["regressor"].as_uri())
    page.on("request", lambda event: trouble.append(event))
    panel = page.locator("article:visible")
    assert Formula.parse(panel.locator("pre:visible").inner_text()) == model.formula_
    assert table[0].columns[0] in panel.locator("var").all_text_contents()

    other = model.front_[0]
    page.click(f'circle[data-size="{other.size}"]')
    assert Formula.parse(panel.locator("pre:visible").inner_text()) == other.formula
    assert panel.locator(".diagram rect").count() == other.size
    assert panel.locator(".cloud").first.bounding_box()["width"] > 100
    panel.get_by_role("button", name="SQL").click()
    assert panel.locator("pre:visible").inner_text() == model.select(size=other.size).export("sql")
    model.select()

    style = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] > 128"
    assert page.evaluate(style) is is_light
    assert (page.title(), trouble) == ("A formula for <i>y", [])
    page.goto(pages["classes"].as_uri())
    page.click('[data-search="2"]')
    assert "is 2" in page.locator("article:visible .equation").first.text_content()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a - (b - c)", "y=a-(b-c)"),
        ("(a + b)*-c", "y=(a+b)*(-c)"),
        ("x^(a_long_name + 2*another_long_name)", "y=x^(a_long_name+2*another_long_name)"),
        ("(-2)^x + (a*b)^2", "y=(-2)x+(a*b)2"),
        ('1e-7*(k == "u") - log(fill(x, 2))', "y=1*10-7*[k=“u”]-ln(fill(x,2))"),
    ],
)
def test_mathematics_has_the_brackets_that_it_needs(text, shown):
    signs = str.maketrans("\N{MINUS SIGN}\N{MIDDLE DOT}\N{MULTIPLICATION SIGN}", "-**")
    written = "".join(equation("y", Formula.parse(text)).itertext())
    assert "".join(written.translate(signs).split()) == shown


def test_the_commands_write_reports(table, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table[0].assign(y=table[1]).to_csv("data.csv", index=False)
    search = "data.csv --target y --evaluations 2000 --seed 0"
    for command, words in [
        (f"fit {search} --out model.json --report page.html", "Predicted against observed"),
        ("report model.json --out page.html", "holds no rows"),
        ("report model.json --data data.csv --out page.html", "Predicted against observed"),
        (f"forecast {search} --level 0.8 --report page.html", "Upper 80%"),
    ]:
        assert main(command.split()) == 0
        assert words in Path("page.html").read_text("utf-8")
    capsys.readouterr()
    for flags, message in [
        ("--report gone/p.html", "No such"),
        ("--report a --out a", "both name"),
    ]:
        assert main(f"fit {search} {flags}".split()) == 1
        out, err = capsys.readouterr()
        assert not out and message in err


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_every_saved_model_has_a_report(fixture, tmp_path):
    model = sapwood.load(fixture)
    model.save_report(tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text("utf-8")
    if isinstance(model, sapwood.Dynamics) and not model._fitted.inputs:
        assert "the formulas, and no rows, but simulations from the fitted start" in html
    elif isinstance(model, sapwood.Dynamics | sapwood.Invariant):
        assert "the formulas, and no rows." in html
    else:
        assert ("Download a workbook" in html) != ("A forecast of" in html)
        assert "It holds no rows." in html


def test_a_page_counts_all_the_rows_that_it_was_given(models, table, tmp_path):
    X, y = (part.iloc[[*range(150)] * 80] for part in table)
    models["regressor"].save_report(tmp_path / "page.html", X, y)
    assert "600 of the 12,000 rows" in (tmp_path / "page.html").read_text("utf-8")


def test_a_formula_too_deep_to_be_set_is_shown_as_text():
    shown = equation("y", Formula.parse("1/(x + " * 500 + "x" + ")" * 500))
    assert tostring(shown, "unicode", "html").count("1/(x + ") == 500


def test_a_page_shows_only_the_start_of_a_long_forecast(tmp_path):
    X = np.random.default_rng(0).uniform(size=(500, 1))
    model = sapwood.Forecaster(lags=1, max_evaluations=1, random_state=0).fit(5 * X[:60, 0], X[:60])
    model.save_report(tmp_path / "page.html", X)
    tables = re.findall("As a table.*?</table>", (tmp_path / "page.html").read_text("utf-8"))
    assert {table.count("<tr>") for table in tables} == {1 + 240}
