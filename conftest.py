"""Starts the probeaudit plugin, and loads the fixtures."""

import importlib.util
from pathlib import Path

import pytest

from probeaudit.plugin.activation import activate, refuse_unknown_options

collect_ignore = ["tests"]  # they have their own settings: `pytest tests`


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    refuse_unknown_options(parser, pluginmanager.get_plugin("pytestconfig"))


def pytest_configure(config: pytest.Config) -> None:
    activate(config)
    # By path: the name `fixtures` belongs to a pytest plugin, and to a package on PyPI.
    for path in sorted(Path(__file__).with_name("fixtures").glob("*.py")):
        spec = importlib.util.spec_from_file_location(f"probeaudit_fixtures_{path.stem}", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        config.pluginmanager.register(module)
