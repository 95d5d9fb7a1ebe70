"""Running the audit and its peers as whole processes, and measuring them."""

import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

PROBEAUDIT = Path(sys.executable).with_name("probeaudit")
PEERS = Path(__file__).with_name("peers.py")


class Run(NamedTuple):
    seconds: float
    megabytes: float
    """Of the process and its workers together, sampled five times a second."""
    output: Any

    def matches(self, *checks: str) -> list[dict[str, Any]]:
        """Return the matches of the named checks, or of all the leak checks."""
        found = self.output["checks"]
        chosen = [c for c in found if (c["name"] in checks if checks else c["kind"] == "leak")]
        return [match for check in chosen for match in check["evidence"].get("matches", ())]


class Runner:
    def __init__(self, work: Path, peers: str | None, repeats: int) -> None:
        self._work, self._peers, self._repeats = work, peers, repeats
        self._out, self._cache = work / "out.json", work / "cache"

    def audit(self, *arguments: Any, cached: bool = False) -> Run:
        """Run the audit with its defaults. It starts from an empty cache unless `cached`."""
        command = [PROBEAUDIT, "audit", *arguments, "--cache", self._cache, "--json", self._out]
        return self._measure(command, (0, 1), cached=cached)

    def peer(self, tool: str, folder: Path) -> Run:
        return self._measure([self._peers, PEERS, tool, folder, self._out], (0,), cached=False)

    def _measure(self, command: Sequence[Any], allowed: Sequence[int], *, cached: bool) -> Run:
        """Return the median time and the highest memory."""
        seconds, peak = [], 0
        log = self._work / "log.txt"
        for _ in range(1 if cached else self._repeats):
            self._out.unlink(missing_ok=True)
            if not cached:
                shutil.rmtree(self._cache, ignore_errors=True)
            with log.open("w") as file:
                start, sampled = time.perf_counter(), 0.0
                process = subprocess.Popen(command, stdout=file, stderr=file)
                while process.poll() is None:
                    if time.perf_counter() > sampled + 0.2:
                        peak, sampled = max(peak, _memory(process.pid)), time.perf_counter()
                    time.sleep(0.01)
            seconds.append(time.perf_counter() - start)
            if process.returncode not in allowed:
                raise SystemExit(f"{command} failed:\n{log.read_text()[-2000:]}")
        return Run(statistics.median(seconds), peak / 1e6, json.loads(self._out.read_text()))


def _memory(pid: int) -> int:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return sum(p.memory_info().rss for p in (process, *process.children(recursive=True)))
    return 0
