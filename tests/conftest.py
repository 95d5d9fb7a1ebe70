"""What the library's tests share. None of them needs the network."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from probeaudit.cache import Cache
from probeaudit.scenarios import PAPER
from probeaudit.study import Study

os.environ["HF_HUB_OFFLINE"] = "1"

TOY_ENCODERS = """
import numpy as np

def colours(frames):
    with open({log!r}, "a") as log:
        log.write(f"{{len(frames)}}\\n")
    return frames[:, 8::16, 8::16].reshape(len(frames), -1) * 1.0

def corner(frames):
    return frames[:, 32:64:4, 32:64:4].reshape(len(frames), -1)
"""


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    return Study(PAPER, Cache(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def frames(study):
    return study.specimens


@dataclass
class Project:
    """A user's folder, with `toy.py` in it, in which the benchmark is run as a user would."""

    folder: Path
    cache: Path

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def start(self, *arguments, **environment):
        command = [sys.executable, "-m", "probeaudit", "run", f"--probe-cache={self.cache}"]
        return subprocess.Popen(
            [*command, *arguments],
            cwd=self.folder,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *arguments, status=0, **environment):
        process = self.start(*arguments, **environment)
        output = process.communicate()[0]
        assert process.returncode == status, output
        return output

    def records(self, analysis=None, reports="reports", scenario="paper"):
        stored = json.loads((self.folder / reports / "results.json").read_text())["records"]
        axes = "analysis", "encoder", "comparison", "test_set"
        found = {
            tuple(record[axis] for axis in axes): record
            for record in stored
            if record["scenario"] == scenario
        }
        return {key: record for key, record in found.items() if analysis in (None, key[0])}

    def reports(self, reports="reports"):
        """Every file's bytes, but for the timings."""
        files = (self.folder / reports).rglob("[!.]*.*")
        return {path.name: path.read_bytes() for path in files if path.name != "timings.json"}

    def embedded(self):
        """The sizes of the batches that `toy:colours` has been given since this was last asked."""
        log = self.folder / "batches.log"
        sizes = list(map(int, log.read_text().split())) if log.exists() else []
        log.unlink(missing_ok=True)
        return sizes


@pytest.fixture
def project(tmp_path, study):
    project = Project(tmp_path, study.cache.folder)
    project.write("toy.py", TOY_ENCODERS.format(log=str(tmp_path / "batches.log")))
    return project
