"""The pytest entry point. It only declares options: the benchmark's conftest starts the rest.

pytest imports this in every project on the machine, so it imports next to nothing.
"""

from pathlib import Path

import pytest

from probeaudit.support.options import OPTIONS

OPTION_PREFIX = "probeaudit:"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("probeaudit", "the probeaudit benchmark")
    for flag, option in OPTIONS.items():
        group.addoption(flag, **option | {"dest": OPTION_PREFIX + option["dest"]})


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """Start again with `--probe-cache=DIR` for `--probe-cache DIR`, if that misled pytest.

    It finds its settings before it knows our options, so it takes DIR for a place to test.
    """
    joined: list[str] = []
    misled = False
    for argument in config.invocation_params.args:
        if joined and joined[-1] in ("--probe-cache", "--probe-reports", "--probe-scenario"):
            joined[-1] += f"={argument}"
            misled |= not config.getoption("inifilename") and Path(argument).exists()
        else:
            joined.append(argument)
    return pytest.main(joined) if misled and not hasattr(config, "workerinput") else None
