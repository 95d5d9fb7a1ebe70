"""The forms in which an audit's result is shown."""

from xml.etree import ElementTree

from probeaudit.audit import Data, audit


def three_sets():
    return audit(Data(keys=[1, 2, 3]), {"val": Data(keys=[4, 5]), "final": Data(keys=[1])})


def test_every_form_says_which_role_each_set_got():
    result = three_sets()
    for shown in (str(result), result.to_markdown(), result.to_html().replace("</b>", "")):
        assert "train: 3 rows, training set" in shown
        assert "val: 2 rows, validation set" in shown
        assert "final: 1 rows, test set" in shown


def test_junit_counts_skipped_cases_only_where_the_schema_allows_it():
    root = ElementTree.fromstring(three_sets().to_junit().encode())
    assert set(root.attrib) <= {"name", "time", "tests", "failures", "errors"}
    assert root.get("failures") == "1"
    for suite in root:
        assert int(suite.get("skipped")) == len(suite.findall("testcase/skipped")) > 0
