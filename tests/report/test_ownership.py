"""A run overwrites or deletes only the files that probeaudit wrote."""

import json
import re

import pytest

from probeaudit.report import folder
from probeaudit.results.records import Axes, Record
from probeaudit.support.errors import ProbeauditError

FILES = [*(f"tables/dataset.{end}" for end in ("csv", "md", "tex")), "figures/umap-pixels.png"]


def run(reports, count, scenario="paper"):
    points = {axis: {"safe": [0.0, float(count)], "unsafe": [2.0]} for axis in "xy"}
    records = [
        Record(Axes(scenario, "dataset"), metrics={"rows": count}, inputs={"it": "old"}),
        Record(Axes(scenario, "umap", "pixels"), metrics=points, inputs={"it": "old"}),
    ]
    folder.update(reports, records, {}, {})


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("drawn_before", [False, True])
def test_a_users_file_stays_and_everything_else_is_written(tmp_path, name, drawn_before):
    if drawn_before:
        run(tmp_path, 111)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(ProbeauditError, match=f"left as found: .*{name}. The results are saved"):
        run(tmp_path, 222)
    assert (tmp_path / name).read_text() == "mine"
    assert '"rows": 222' in (tmp_path / "results.json").read_text()
    (tmp_path / name).unlink()
    folder.redraw(tmp_path)
    assert "rows,222" in (tmp_path / FILES[0]).read_text()


def test_an_edited_table_is_not_deleted_with_its_records(tmp_path):
    axes = Axes("other", "probe", "mine", "safe_vs_near", "layouts")
    folder.update(tmp_path, [Record(axes, metrics={"errors": 1}, inputs={"it": "old"})], {}, {})
    table = tmp_path / "other/tables/ranking.tex"
    table.write_text(edited := table.read_text().replace("mine", "Ours"))
    folder.update(tmp_path, [], {"it": "new"}, {})
    assert [path.read_text() for path in tmp_path.glob("other/tables/ranking.*")] == [edited]


def test_our_files_stay_ours_through_a_checkout_that_changes_line_ends(tmp_path):
    run(tmp_path, 111)
    for name in ("README.md", *FILES[:3]):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / FILES[0]).chmod(0o640)
    run(tmp_path, 222)
    assert "rows,222" in (tmp_path / FILES[0]).read_text()
    assert (tmp_path / FILES[0]).stat().st_mode & 0o777 == 0o640


def test_a_folder_from_before_there_were_digests_is_still_ours(tmp_path):
    run(tmp_path, 111)
    page = tmp_path / "README.md"
    page.write_text(re.sub(r"<!-- The tables.*", "", page.read_text(), flags=re.DOTALL))
    (tmp_path / FILES[3]).write_bytes(b"a figure without a signature")
    run(tmp_path, 222)
    assert "rows,222" in (tmp_path / FILES[0]).read_text()
    assert (tmp_path / FILES[3]).read_bytes().startswith(b"\x89PNG")


def test_only_our_own_timings_are_replaced(tmp_path):
    for seconds in (1.0, 2.0):
        folder.write_timings(tmp_path, {"cases/test_a.py::test_b": seconds})
    assert json.loads((tmp_path / "timings.json").read_text()) == {"cases/test_a.py::test_b": 2.0}
    (tmp_path / "timings.json").write_text('{"epoch": 31.5}')
    with pytest.raises(ProbeauditError, match="left as found"):
        folder.write_timings(tmp_path, {})
    assert (tmp_path / "timings.json").read_text() == '{"epoch": 31.5}'
