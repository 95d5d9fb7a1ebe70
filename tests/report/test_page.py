"""index.html in headless Chromium."""

import base64
import io
import os
import shutil
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from probeaudit.evaluation.study import Study
from probeaudit.report.page import render
from probeaudit.report.tables import all_tables
from probeaudit.results.records import Axes
from probeaudit.results.results import Results
from probeaudit.scenarios import SCENARIOS

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
COMMITTED = Path(__file__).parents[2] / "reports"
pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def results():
    return Results.read(COMMITTED / "results.json")


@pytest.fixture(scope="module")
def drawn(results, tmp_path_factory):
    return draw(results, tmp_path_factory.mktemp("page"))


def draw(results, place):
    tables = {name: all_tables(results, name) for name in results.by_scenario}
    (place / "index.html").write_bytes(render(results, tables))
    return place / "index.html"


@contextmanager
def opened(browser, path, width=1200):
    """Fails if the page logs an error or asks for anything."""
    page, complaints = browser.new_page(viewport={"width": width, "height": 900}), []
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: complaints.extend({request.url} - {path.as_uri()}))
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-ready]")
    yield page
    assert complaints == []
    page.close()


def shown(canvas):
    encoded = canvas.evaluate("canvas => canvas.toDataURL()").partition(",")[2]
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB"))


def point_at(page, mark):
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*place, steps=2)
    page.wait_for_timeout(300)  # Plotly throttles pointer events
    return place


@pytest.mark.parametrize("width", [360, 1200])
def test_the_page_opens_with_the_answer_and_fits_the_screen(browser, drawn, width):
    assert drawn.stat().st_size < 10**7
    with opened(browser, drawn, width) as page:
        answer = page.inner_text("#answer")
        for words in ("The gates passed", "pose-ceiling", "vit-b16", "Not run", "dinov3"):
            assert words in answer
        assert page.locator("article:has(canvas)").count() == len(SCENARIOS)
        for name in ("answer", "curves", "leak", "splits", "explore", "umap"):
            assert page.locator(f"#{name}-chart .point").count() > 3
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def marks(page, chart):
    """By row, the legend's name and the value of its mark in the chart's first panel."""
    return page.eval_on_selector(
        chart,
        """chart => Object.fromEntries(chart.data.filter(trace => trace.xaxis === "x").map(
            ({x, y, name}) => [chart.layout.yaxis.ticktext[y[0]], [name, x[0]]]))""",
    )


def test_the_page_gives_each_row_its_own_score_and_verdicts(browser, known_run, tmp_path):
    scores = {
        record.axes.encoder: record.metrics["balanced_accuracy"]
        for record in known_run.select("mine", "probe")
        if record.axes.test_set == "sites"
    } | {"pose-ceiling": 0.7, "layout-ceiling": 0.5}
    with opened(browser, draw(known_run, tmp_path)) as page:
        words = page.inner_text("#answer-words")
        assert "Sees the relation (above the ceilings): good and fair." in words
        assert "Training helped too (above every untrained control): good." in words
        assert "No verdict for cheat: it was trained on test rows." in words
        assert "Training data undeclared: fair and poor." in words
        assert "Primary test" in words
        shown = marks(page, "#answer-chart")
        assert {name: value for name, (_, value) in shown.items()} == scores
        kinds = [shown[name][0] for name in ("fair", "poor", "noise", "pose-ceiling", "cheat")]
        assert kinds == ["above the ceilings only", "below", "control", "ceiling", "no verdict"]
        lines = page.eval_on_selector("#answer-chart", "c => c.layout.shapes.map(s => s.x0)")
        assert lines[:2] == [scores["random-local"], 0.7]
        curves = page.eval_on_selector("#curves-chart", "c => c.data.map(t => [t.name, t.y[1]])")
        assert curves == [["good", 0.99], ["noise (control)", 0.6]]
        page.select_option("#testSet", "columns")
        words = page.inner_text("#explore-words")
        assert "Inconclusive: 3 layouts are too few" in words
        assert "Exploratory" in words
        assert "Sees the relation" not in words


def test_every_scenario_can_be_explored_and_counts_its_records_errors(browser, drawn, results):
    with opened(browser, drawn) as page:
        for scenario in SCENARIOS.values():
            test_set = scenario.unpaired_sets[-1]
            page.select_option("#scenario", scenario.name)
            page.select_option("#testSet", test_set)
            page.select_option("#encoder", "pixels")
            axes = Axes(scenario.name, "probe", "pixels", page.input_value("#comparison"), test_set)
            counts = results.records[axes].metrics
            expected = f"pixels gets {counts['unique_errors']} of {counts['unique_n']} states wrong"
            assert expected in page.inner_text("#errors-words")


def test_pointing_at_a_state_shows_its_own_frame(browser, drawn, results, study):
    decoys = Study(SCENARIOS["decoys"], study.cache)
    with opened(browser, drawn) as page:
        page.click("article[data-scenario=decoys] a")
        page.select_option("#encoder", "pixels")
        point_at(page, page.locator("#umap-chart .trace").last.locator(".point").nth(7))
        canvas = page.locator("#umap-frame canvas")
        state, frame = canvas.get_attribute("data-state"), shown(canvas)
    rows = np.flatnonzero(decoys.data.states == state)
    np.testing.assert_array_equal(frame, decoys.frames(rows)[0])
    [record] = [r for r in results.select("decoys", "umap") if r.axes.encoder == "pixels"]
    unsafe = sorted(decoys.data.states[decoys.data.with_labels(decoys.rows, "unsafe")])
    points = np.array([record.metrics[axis]["unsafe"] for axis in "xy"]).T
    assert np.linalg.norm(points[unsafe.index(state)] - points[7]) < 0.3


def test_the_map_of_errors_counts_the_records_errors_and_filters_their_frames(
    browser, drawn, results
):
    [errors] = [
        record.metrics["errors"]
        for record in results.select("exhaustive", "probe")
        if record.axes[2:] == ("dinov2-small", "safe_vs_near", "layouts")
    ]
    with opened(browser, drawn) as page:
        page.select_option("#encoder", "dinov2-small")
        labels = page.locator("#errors-chart .heatmap-label text")
        counts = list(map(int, labels.all_text_contents()))
        assert sum(counts) == errors
        page.mouse.click(*point_at(page, labels.nth(counts.index(max(counts)))))
        frames = page.locator("#errors-frames canvas")
        cells = frames.evaluate_all(
            "all => all.map(c => c.dataset.state.split(':')[1].slice(0, 3))"
        )
        assert (len(cells), len(set(cells))) == (max(counts), 1)


def test_a_users_name_stays_text(browser, results, tmp_path):
    name = "</script><img src=x><b>&amp;"
    renamed = [
        replace(r, axes=r.axes._replace(encoder=name)) if r.axes.encoder == "vit-b16" else r
        for r in results.by_scenario["paper"]
    ]
    with opened(browser, draw(Results({r.axes: r for r in renamed}), tmp_path)) as page:
        page.select_option("#encoder", name)
        assert name in page.inner_text("#errors-words")
        assert page.locator("#answer-chart .ytick").first.text_content().startswith("</script><im")
        assert page.locator("img").count() == 0


def test_results_from_before_there_were_intervals_still_make_a_page(browser, results, tmp_path):
    def old(record):
        kept = {
            k: v for k, v in record.metrics.items() if not k.endswith(("_low", "_high", "ranks"))
        }
        return replace(record, metrics=kept)

    records = map(old, results.select("paper", "probe", "umap"))
    with opened(browser, draw(Results({r.axes: r for r in records}), tmp_path)) as page:
        assert "have not all run" in page.inner_text("#answer")
        assert "Run the probes again" in page.inner_text("#errors-words")
