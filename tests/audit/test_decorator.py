import subprocess
import sys

import pytest

from probeaudit.audit import Data, InputError, LeakError, parametrize_with_checks

SUITE = """
from probeaudit.audit import parametrize_with_checks

@parametrize_with_checks("train", "test", waive={"near_duplicates": "resized on purpose"})
def test_no_leak(check):
    check()
"""


def checks(*sides, **options):
    return {case.id: case.values[0] for case in parametrize_with_checks(*sides, **options).args[1]}


def test_each_check_is_a_test_in_the_users_suite(folders, here):
    (here / "test_data.py").write_text(SUITE)
    run = subprocess.run([sys.executable, "-m", "pytest", "-rA"], capture_output=True, text=True)
    assert run.returncode == 1
    assert "FAILED test_data.py::test_no_leak[duplicates-test]" in run.stdout
    assert "test/dog/copy.bmp matches train/dog/0.png" in run.stdout
    assert "1 failed, 6 passed, 1 xfailed" in run.stdout


def test_a_stale_waiver_fails_and_a_check_that_cannot_run_skips():
    found = checks(Data(keys=[1]), Data(keys=[2]), waive={"duplicates": "old"})
    with pytest.raises(LeakError, match="no longer applies"):
        found["duplicates-test"]()
    with pytest.raises(pytest.skip.Exception, match="no images"):
        found["near_duplicates-test"]()


def test_collection_decodes_nothing_and_a_broken_image_then_fails(folders, here):
    (here / "test/cat/broken.png").write_bytes(b"no picture")
    found = checks("train", "test")
    with pytest.raises(InputError, match=r"broken\.png"):
        found["duplicates-test"]()


def test_asserting_a_check_instead_of_calling_it_is_an_error():
    with pytest.raises(TypeError, match="run nothing"):
        assert checks(Data(keys=[1]), Data(keys=[1]))["duplicates-test"]
