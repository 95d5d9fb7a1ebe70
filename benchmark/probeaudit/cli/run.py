"""`probeaudit run`: the benchmark, from any folder."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any


def register(commands: Any) -> None:
    # For the list of commands only: `main` hands pytest the arguments untouched.
    commands.add_parser("run", help="run the benchmark; takes pytest's arguments", add_help=False)


def suite_folder() -> Path:
    """Return the folder of the cases: inside the installed package, or else the checkout."""
    package = Path(__file__).parents[1]
    return package / "suite" if (package / "suite").is_dir() else package.parents[1]


class _Bytecode:
    """A pytest plugin that stops Python writing bytecode until the cases are collected.

    Before that, pytest would leave rewritten cases in site-packages. After it, bytecode is needed:
    where an installer has compiled nothing, every run would compile torch anew.
    """

    def __init__(self) -> None:
        self._was_off, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # for xdist's workers

    def pytest_collection_finish(self, session: Any) -> None:
        rewriting = session.config.pluginmanager.rewrite_hook
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not rewriting]
        sys.dont_write_bytecode = self._was_off


def run(arguments: Sequence[str]) -> int:
    import pytest

    # Imported before pytest can rewrite their assertions, which takes longer than collecting.
    for module in ("hypothesis", "probeaudit.plugin.activation"):
        import_module(module)

    suite = suite_folder()
    settings = [
        "-c",
        str(suite / "pytest.ini"),
        "--rootdir",
        str(suite),
        "--confcutdir",
        str(suite),
    ]
    # Without the cases' own path, pytest would load the conftest of the user's project.
    settings += ["-p", "no:cacheprovider", str(suite / "cases")]
    return int(pytest.main([*settings, *arguments], plugins=[_Bytecode()]))
