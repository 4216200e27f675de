"""What a reader of the page sees, is told to trust, and learns of the data."""

import base64
import pickle
import re
import zipfile
from dataclasses import replace
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

from sapwood import Formula, SymbolicRegressor
from sapwood.estimators.findings import Findings
from sapwood.estimators.verdict import verdict_of
from sapwood.fitting.front import Entry
from sapwood.fitting.sample import leaves_of
from sapwood.report import slices
from sapwood.report.page import page
from sapwood.report.views import view_of

LONG = "relative_humidity_of_the_return_air_in_percent_at_sensor_12"
STATIONS = [f"Station North {k}" for k in range(1, 13)]
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.uniform(1, 3, (120, 2)), columns=["A-B", LONG]).assign(site=STATIONS * 10)
Y = 2 * X["A-B"] + RANDOM.normal(0, 0.1, 120)
PRODUCT = "*".join(f"sin({k}.2345*{LONG})" for k in range(5))
WIDE = f"{PRODUCT}/sqrt(1 + `A-B`^({PRODUCT})) + exp(1/(`A-B` + {LONG}/7))"
# Whatever sticks out of the window, or out of a box that would hide it. Diagrams may scroll.
CUT_OFF = """[...document.querySelectorAll("body, .equation, .equation *, figcaption, .note")]
    .filter((e) => e.getBoundingClientRect().right > innerWidth || e.scrollWidth > e.clientWidth + 2
        && e.clientWidth).map((e) => e.outerHTML.slice(0, 80))"""
SMALLEST_LABEL = """Math.min(...[...document.querySelectorAll("svg text")]
    .filter((e) => e.getBoundingClientRect().width)
    .map((e) => parseFloat(getComputedStyle(e).fontSize) * e.ownerSVGElement.getScreenCTM().a))"""


@pytest.fixture(scope="module")
def model():
    return SymbolicRegressor(max_evaluations=5000, random_state=0).fit(X, Y)


def with_front(model, *texts, test_loss=0.01, **changes):
    """The fit with formulas of our own, of which the last is chosen."""
    formulas = [Formula.parse(text, columns=X.columns) for text in texts]
    [result], size = model._fitted.results, formulas[-1].size
    columns = {leaf: Formula([leaf])(X) for leaf in leaves_of(formulas)}
    result = replace(
        result,
        front=[Entry(f, f.size, 0.02 - 1e-5 * f.size, test_loss) for f in formulas],
        chosen_size=size,
        selected_size=size,
        sample=result.sample._replace(columns=columns or result.sample.columns),
        uncertainties=dict.fromkeys(f.size for f in formulas),
        **changes,
    )
    return replace(model._fitted, results=(result,))


def opened(browser, fitted, width):
    tab = browser.new_context(viewport={"width": width, "height": 844}, offline=True).new_page()
    tab.set_content(page(fitted))
    return tab


@pytest.mark.parametrize("width", [390, 1280])
def test_a_long_formula_is_whole_and_starts_on_the_first_screen(browser, model, models, width):
    fitted = with_front(model, "`A-B`", WIDE)
    assert fitted.results[0].selected.size >= 60
    for each in (models["forecaster"]._fitted, fitted):
        tab = opened(browser, each, width)
        assert tab.evaluate(CUT_OFF) == []
        assert tab.locator(".equation:visible").first.bounding_box()["y"] < 400
        assert tab.evaluate(SMALLEST_LABEL) >= 9
    assert set(tab.locator(".boxed").all_text_contents()) == {"A-B"}


def test_each_dot_of_a_dense_front_opens_its_own_formula(browser, model):
    fitted = with_front(model, *("abs(" * k + "`A-B`" + ")" * k for k in [*range(12), 70]))
    tab = opened(browser, fitted, 1280)
    for entry in fitted.results[0].front:
        box = tab.locator(f'circle[data-size="{entry.size}"]').first.bounding_box()
        tab.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        assert tab.locator("article:visible").get_attribute("data-panel") == str(entry.size)


def test_categories_with_one_beginning_keep_their_names(model):
    fitted = with_front(model, " + ".join(f'(site == "{name}")' for name in STATIONS))
    assert [name for _, name in slices.along(view_of(fitted)).x.ticks] == STATIONS


@pytest.mark.parametrize(
    ("text", "changes", "grade", "words"),
    [
        ("2*`A-B`", {}, "good", "It holds"),
        ("2*`A-B`", {"test_loss": 50.0}, "bad", "It fails on"),
        ("2*`A-B`", {"test_loss": None}, "bad", "undefined"),
        ("2*`A-B`", {"test_loss": 0.5, "test_variance": 1.0}, "bad", "Do not rely"),
        (
            "2*`A-B`",
            {"test_loss": 0.05, "variance": 0.1, "test_variance": 0.1},
            "doubtful",
            "over poorly",
        ),
        ("2*`A-B`", {"findings": Findings(pole_nearby=True)}, "doubtful", "may have a pole"),
        ("2*`A-B`", {"test_rows": 0, "variance": 0.1}, "doubtful", "too few rows to hold"),
        ("2*`A-B`", {"variance": 0.022}, "doubtful", "explains little"),
        (
            "2*`A-B`",
            {"test_loss": 0.03, "variance": 0.022, "test_variance": 0.025},
            "bad",
            "no better than a constant",
        ),
        ("4", {}, "bad", "No relation"),
    ],
)
def test_the_top_card_says_whether_to_trust_the_fit(model, text, changes, grade, words):
    top = re.search("<article.*?</section>", page(with_front(model, text, **changes)), re.DOTALL)[0]
    assert f"verdict {grade}" in top and words in top
    lines = with_front(model, text, **changes).sections()[0].verdict
    assert " ".join(lines) in re.sub("<.*?>", "", top)


@pytest.mark.parametrize(
    ("loss", "test_loss", "changes", "grade", "words"),
    [
        (0.01, 0.1, {}, "good", "It holds"),
        (0.1, 0.4, {}, "doubtful", "over poorly"),
        (0.5, 0.6, {}, "doubtful", "explains little of whether"),
        (0.5, 0.8, {}, "bad", "no better than a constant"),
        (0.1, 0.1, {"test_variance": 0.0}, "doubtful", "one class"),
    ],
)
def test_a_class_is_judged_by_its_held_out_loss(model, loss, test_loss, changes, grade, words):
    [result] = with_front(model, "2*`A-B`", variance=0.7, test_variance=0.7).results
    front = [result.selected._replace(loss=loss, test_loss=test_loss)]
    verdict = verdict_of(replace(result, front=front, **changes), "y is 1")
    assert verdict.grade == grade and words in " ".join(verdict.lines)


def test_given_rows_are_scored_and_can_overturn_the_verdict(model, models, table, tmp_path):
    assert view_of(model._fitted).verdict().grade == "good"
    model.save_report(tmp_path / "page.html", X, -Y)
    html = (tmp_path / "page.html").read_text("utf-8")
    assert "verdict good" not in html
    assert f'rows shown</dt><dd class="bad">{model.score(X, -Y):.5f}' in html
    classifier, rows = models["classifier"], table[0]
    classifier.save_report(tmp_path / "page.html", rows, classifier.predict(rows)[::-1])
    assert "verdict good" not in (tmp_path / "page.html").read_text("utf-8")


def test_a_page_without_rows_has_no_cell_that_the_formulas_do_not_use(model):
    fitted = with_front(model, '`A-B` + (site == "Station North 7")', outliers=[])
    fitted = replace(fitted, notes=("Left out 'mail', with cells such as ann@example.org.",))
    assert "ann@" in page(fitted) and "Station North 3" in page(fitted)
    html = page(replace(fitted, results=(replace(fitted.results[0], sample=None),)))
    book = zipfile.ZipFile(BytesIO(base64.b64decode(re.search('base64,([^"]*)"', html)[1])))
    everything = html + "".join(book.read(name).decode() for name in book.namelist())
    assert set(re.findall(r"North \d+|ann@", everything)) == {"North 7"}
    assert "It holds no rows." in html


def test_a_forecasters_page_without_rows_has_none_of_the_series(models):
    html = page(pickle.loads(pickle.dumps(models["forecaster"]))._fitted)
    assert "base64," not in html and 'class="line data" d="M' not in html
    assert 'class="line data" d="M' in page(models["forecaster"]._fitted)
