"""The pytest entry point. It only declares options: the benchmark's conftest starts the rest.

pytest imports this in every project on the machine, so it imports nothing else.
"""

from pathlib import Path

import pytest

OPTION_PREFIX = "probeaudit:"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("probeaudit", "the probeaudit benchmark")

    def option(flag: str, setting: str, metavar: str, text: str, **more: object) -> None:
        group.addoption(flag, dest=OPTION_PREFIX + setting, metavar=metavar, help=text, **more)

    option(
        "--probe-encoder",
        "encoders",
        "SPEC",
        "run this encoder and the controls, in place of the defaults; repeatable. A built-in name, "
        "hf:ID_OR_FOLDER, timm:NAME, torchvision:NAME or package.module:callable, then any of "
        ",pooling=P ,size=N ,stage=N ,grid=N ,revision=R ,name=TEXT",
        action="append",
    )
    text = "a built-in scenario, all, or a .py file of your own; repeatable (default: paper)"
    option("--probe-scenario", "scenarios", "NAME", text, action="append")
    option("--probe-reports", "reports", "DIR", "where to write the reports (default: reports)")
    option("--probe-cache", "cache", "DIR", "the cache (default: the user's cache folder)")
    option("--probe-device", "device", "D", "cpu, cuda, cuda:N or mps (default: the best present)")
    option("--probe-engine", "engine", "E", "tuned (default), or stock for plain PyTorch on a CPU")
    for model in ("finetuned", "contaminated"):
        text = f"the most epochs to train the {model} model for"
        option(f"--probe-{model}-epochs", f"{model}-epochs", "N", text, type=int)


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
