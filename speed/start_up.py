"""What each installed pytest plugin adds to the start of an unrelated project's run.

python speed/start_up.py
"""

import subprocess
import sys
import tempfile
import time
from importlib.metadata import entry_points
from pathlib import Path

ROUNDS = 15


def main() -> None:
    plugins = sorted(entry.name for entry in entry_points(group="pytest11"))
    choices = {"none": [], **{name: [name] for name in plugins}, "all": plugins}
    best = dict.fromkeys(choices, float("inf"))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_nothing.py").write_text("def test(): pass")
        for name in list(choices) * ROUNDS:
            off = [f"-pno:{plugin}" for plugin in plugins if plugin not in choices[name]]
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "pytest", *off], cwd=folder, capture_output=True, check=True
            )
            best[name] = min(best[name], time.perf_counter() - start)
    for name, seconds in best.items():
        print(f"{name:<20}{1000 * seconds:6.0f} ms{1000 * (seconds - best['none']):+6.0f}")


if __name__ == "__main__":
    main()
