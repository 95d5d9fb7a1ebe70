"""The command leaves the user's files whole, and copes with pipes, consoles and Ctrl-C."""

import json
import os
import signal
import subprocess
import sys

import pytest

from probeaudit.support.errors import ProbeauditError
from probeaudit.support.files import new_folder

AUDIT = ["audit", "first.csv", "second.csv", "--key", "id"]
COMMAND = [sys.executable, "-m", "probeaudit"]


@pytest.fixture(autouse=True)
def tables(here):
    (here / "first.csv").write_text("id\n1\n2\n3\n4\n5\n")
    (here / "second.csv").write_text("id\n9\n")


@pytest.mark.parametrize(
    "spelt", ["no/such/../../first.csv", "hard.csv", "soft.csv", "loop/first.csv", "no/../soft.csv"]
)
@pytest.mark.parametrize(
    "command", [[*AUDIT, "--junit"], ["split", "first.csv", "--key=id", "--out"]]
)
def test_no_spelling_of_an_input_is_written_to(shell, here, spelt, command):
    os.link("first.csv", "hard.csv")
    (here / "soft.csv").symlink_to("first.csv")
    (here / "loop").symlink_to(".")
    status, printed = shell(*command, spelt)
    assert (status, (here / "first.csv").read_text()) == (2, "id\n1\n2\n3\n4\n5\n")
    assert "would be overwritten" in printed
    assert not (here / "no").exists()


def test_two_spellings_of_one_output_are_refused(shell):
    assert "same path" in shell(*AUDIT, "--json", "out", "--junit", "no/../out")[1]


def test_a_rewritten_report_keeps_its_mode_and_its_link(shell, here):
    (here / "private.json").touch(0o600)
    (here / "latest.json").symlink_to("private.json")
    assert shell(*AUDIT, "--json", "latest.json")[0] == 0
    assert json.loads((here / "private.json").read_text())["passed"]
    assert (here / "private.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "line",
    [
        "{{ echo before; {} --junit /dev/stdout; echo after; }} > log",
        "echo before > log; {} --junit /dev/stderr 2>> log; echo after >> log",
        "{{ echo before >&3; {} --junit /dev/fd/3; echo after >&3; }} 3> log",
        "{{ echo before; {} --junit /dev/stdout; echo after; }} | cat > log",
    ],
)
def test_a_report_takes_its_place_in_a_stream(here, line):
    subprocess.run(["sh", "-ec", line.format(" ".join(COMMAND + AUDIT))], check=True)
    log = (here / "log").read_text()
    assert log.startswith("before\n<?xml")
    assert log.endswith("after\n")
    assert "</testsuites>" in log


def test_a_split_on_standard_output_is_the_manifest_alone():
    command = [*COMMAND, "split", "first.csv", "--key=id", "--out=/dev/stdout"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert [line.split(",")[0] for line in done.stdout.splitlines()] == ["id", *"12345"]
    assert "Leak audit passed" in done.stderr


def test_a_name_that_the_console_lacks_is_escaped(here):
    (here / "проба.csv").write_text("id\n1\n")
    done = subprocess.run(
        [*COMMAND, "audit", "first.csv", "проба.csv", "--key=id"],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (1, b"")
    assert rb"\u043f" in done.stdout


def test_a_closed_pipe_is_no_pass_and_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(COMMAND + AUDIT, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_ctrl_c_is_one_line(shell, monkeypatch):
    def interrupt(*_):
        signal.default_int_handler(signal.SIGINT, None)

    monkeypatch.setattr("probeaudit.audit.suite.Suite.run_all", interrupt)
    assert shell(*AUDIT) == (130, "probeaudit: interrupted\n")


def test_ctrl_c_ends_cleanly_while_threads_are_inside_opencv():
    program = """
import sys, threading, time, cv2, numpy
from probeaudit import cli

def blur():
    while True:
        cv2.blur(numpy.zeros((200, 200)), (3, 3))

def interrupted(words):
    threading.Thread(target=blur, daemon=True).start()
    time.sleep(0.05)
    raise KeyboardInterrupt

cli._dispatch = interrupted
sys.exit(cli.main())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"probeaudit: interrupted\n")


def test_a_new_folder_is_whole_or_absent(here):
    def fill(interrupted):
        with new_folder(here / "out") as draft:
            (draft / "a").write_text("a")
            if interrupted:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fill(interrupted=True)
    assert sorted(path.name for path in here.iterdir()) == ["first.csv", "second.csv"]
    fill(interrupted=False)
    assert (here / "out/a").read_text() == "a"
    with pytest.raises(ProbeauditError, match="exists already"):
        fill(interrupted=False)
