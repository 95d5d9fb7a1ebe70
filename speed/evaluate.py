"""How long `evaluate` takes for a small callable on `exhaustive`, once the controls are cached.

python speed/evaluate.py [CACHE]
"""

import sys
import time

import numpy as np

import probeaudit


def main() -> None:
    cache = sys.argv[1] if len(sys.argv) > 1 else None
    probeaudit.evaluate([], "exhaustive", "probe", cache=cache)
    for _ in range(3):
        weights = np.random.default_rng().normal(size=(14 * 14 * 3, 32))  # so nothing is cached

        def small(frames: np.ndarray, weights: np.ndarray = weights) -> np.ndarray:
            return frames[:, 8::16, 8::16].reshape(len(frames), -1) @ weights

        wall, cpu = time.perf_counter(), time.process_time()
        probeaudit.evaluate({"small": small}, "exhaustive", "probe", cache=cache)
        print(f"{time.perf_counter() - wall:.1f} s, and {time.process_time() - cpu:.1f} s of CPU")


if __name__ == "__main__":
    main()
