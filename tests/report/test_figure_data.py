"""Figures show their records' values, and are drawn again when those change."""

from probeaudit.report import figure_data, folder
from probeaudit.results.records import Axes, Record


def record(analysis, **metrics):
    return Record(Axes("paper", analysis, "mine"), metrics=metrics)


def test_a_split_with_no_score_gets_no_dot_and_moves_no_other():
    each = [0.5, None, 0.75, 0.9]
    spread = figure_data.split_spread(record("choices", balanced_accuracy_each=each, chosen=2))
    assert (spread["scores"], spread["own"]) == ([0.5, 0.75, 0.9], 0.75)
    assert len(set(spread["offsets"])) == 3


def test_histograms_give_each_classs_share_on_common_bins():
    by_class = {"safe": [0, 0, 0, 30], "unsafe": [15.5]}
    found = figure_data.distances(record("distances", centroid=by_class, knn=by_class))["knn"]
    assert found["edges"] == list(range(31))
    safe, unsafe = found["shares"].values()
    assert (safe[0], safe[-1], unsafe[15]) == (0.75, 0.25, 1)


def test_no_class_is_left_off_a_map():
    points = {f"class {number}": [float(number)] for number in range(7)}
    classes = figure_data.umap(record("umap", x=points, y=points))["classes"]
    assert {each["label"]: each["x"] for each in classes} == points


def test_a_figure_of_other_records_is_drawn_again(tmp_path):
    """As when git brings a new results.json, and leaves the figures that it ignores."""
    first, second = (record("umap", x={"a": [0.0, n]}, y={"a": [n, 1.0]}) for n in (2.0, -3.0))
    figure = tmp_path / "figures/umap-mine.png"
    folder.update(tmp_path, [first], {}, {})
    old = figure.read_bytes()
    folder.update(tmp_path, [second], {}, {})
    new = figure.read_bytes()
    figure.write_bytes(old)
    folder.update(tmp_path, [second], {}, {})
    assert figure.read_bytes() == new != old
