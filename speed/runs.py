"""Wall time and peak memory of whole commands, with the models already downloaded.

    python speed/runs.py [--cache DIR] [NAME ...]

The runs share one cache, which starts empty unless it is given. Those named fits-... first lose the
cache's fitted scores, so give them one that holds the vectors. Linux only.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMITTED = Path(__file__).parents[1] / "reports"
# Users' scenarios: the paper's at ten times the steps, and one world at two sizes.
SAMPLE = "s = Scenario('s{0}', World(LavaGap(11)), States({0}), splits=[LeaveOut(most=10)])"
SCENARIO_FILES = {
    "long.py": "s = replace(PAPER, name='long', sampling=Rollouts((1, 2, 3), 50_000),"
    " external=Rollouts((11, 12, 13), 50_000))",
    "few.py": SAMPLE.format(500),
    "many.py": SAMPLE.format(5000),
}
RESULTS = ["run", "-m", "not finetune"]
ONE_RESNET = [*RESULTS, "--probe-encoder=resnet50-a1", "-k", "not random-resnet50"]
PIXELS = ["run", "--probe-encoder=pixels", "-k", "not random-resnet50 and not umap"]
EXHAUSTIVE = ["run", "--probe-scenario=exhaustive"]
RUNS = {
    "help": ["--help"],
    "encoders": ["encoders"],
    "cache": ["cache"],
    "collection": ["run", "--collect-only", "-q"],
    "collection-all": ["run", "--collect-only", "-q", "--probe-scenario=all"],
    "cold-gate": ["run", "-m", "leak or control", "--probe-cache=gate"],
    "warm-gate": ["run", "-m", "leak or control", "--probe-cache=gate"],
    "cold-results": RESULTS,
    "warm-results": RESULTS,
    "report": ["report"],
    "compare": ["report", "--compare=reports/results.json"],
    "report-all": ["report", "all"],
    "compare-all": ["report", "all", "--compare=reports/results.json"],
    "warm-results-beside-all": [*RESULTS, "--probe-reports=all"],
    "export": ["export", "small", "--probe-encoder=pixels"],
    "export-all": ["export", "large", "--probe-scenario=all"],
    **{
        f"fits-{name}": [*EXHAUSTIVE, f"--probe-encoder={name}", "-k", name]
        for name in ("resnet50-a1", "vit-b16")
    },
    "5000-steps": [*ONE_RESNET, "--probe-cache=short"],
    "50000-steps": [*ONE_RESNET, "--probe-cache=long", "--probe-scenario=long.py"],
    "500-states": [*PIXELS, "--probe-cache=few", "--probe-scenario=few.py"],
    "5000-states": [*PIXELS, "--probe-cache=many", "--probe-scenario=many.py"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(RUNS))
    parser.add_argument("--cache", type=lambda text: Path(text).resolve())
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cache = arguments.cache or folder / "cache"
        for file, code in SCENARIO_FILES.items():
            imports = "from dataclasses import replace\nfrom probeaudit.scenarios import *\n"
            (folder / file).write_text(imports + code)
        (folder / "pyproject.toml").write_text(f"[tool.probeaudit]\ncache = '{cache}'")
        shutil.copytree(COMMITTED, folder / "all")
        for run in arguments.names or RUNS:
            if run.startswith("fits-"):
                shutil.rmtree(cache / "scores", ignore_errors=True)
            start, log = time.perf_counter(), folder / "log"
            with log.open("w") as output:
                command = [sys.executable, "-m", "probeaudit", *RUNS[run]]
                process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
                _, status, usage = os.wait4(process.pid, 0)
            seconds, gigabytes = time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9
            print(f"{run:<24}{seconds:8.2f} s{gigabytes:7.2f} GB", flush=True)
            if status:
                sys.exit(log.read_text())


if __name__ == "__main__":
    main()
