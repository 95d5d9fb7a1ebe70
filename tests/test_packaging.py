"""The audit-only distribution agrees with the main one, and declares what the audit imports."""

import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
FULL, SMALL = (
    tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    for folder in (ROOT, ROOT / "packaging/audit")
)


def names(requirements):
    return {canonicalize_name(Requirement(each).name) for each in requirements}


def test_the_two_distributions_agree():
    for field in ("version", "requires-python", "license", "scripts"):
        assert SMALL[field] == FULL[field]
    assert set(SMALL["dependencies"]) <= set(FULL["dependencies"])
    extras = FULL["optional-dependencies"]
    assert SMALL["optional-dependencies"] == {
        name: extras[name] for name in extras.keys() - {"dev"}
    }
    assert names(SMALL["dependencies"]).isdisjoint({"torch", "minigrid", "umap-learn", "openvino"})


def test_the_small_one_declares_every_library_that_the_audit_imports():
    package = ROOT / "benchmark/probeaudit"
    waiting = [*package.glob("audit/**/*.py"), *package.glob("data/**/*.py")]
    seen, libraries = set(), set()
    while waiting:
        seen.add(file := waiting.pop())
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                libraries |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                libraries.add(node.module.partition(".")[0])
                module = package.parent / node.module.replace(".", "/")
                files = [module, *(module / alias.name for alias in node.names)]
                files = {each.with_suffix(".py") for each in files}
                waiting += [each for each in files - seen if each.exists()]
    declared = names(SMALL["dependencies"]).union(
        *map(names, SMALL["optional-dependencies"].values())
    )
    owners = packages_distributions()
    undeclared = {
        library
        for library in libraries - sys.stdlib_module_names - {"probeaudit", "markupsafe"}
        if declared.isdisjoint(map(canonicalize_name, owners.get(library, [library])))
    }
    assert undeclared == set()


@pytest.mark.parametrize(
    ("platform", "machine", "wanted"),
    [
        ("linux", "x86_64", True),
        ("win32", "AMD64", True),
        ("darwin", "arm64", True),
        ("linux", "aarch64", False),
        ("win32", "ARM64", False),
    ],
)
def test_openvino_is_required_only_where_it_always_has_a_wheel(platform, machine, wanted):
    [openvino] = [r for r in map(Requirement, FULL["dependencies"]) if r.name == "openvino"]
    environment = {"sys_platform": platform, "platform_machine": machine}
    assert openvino.marker.evaluate(environment) == wanted


@pytest.mark.parametrize("command", ["run", "report", "encoders"])
def test_without_the_benchmark_its_commands_say_what_to_install(command):
    program = (
        "import sys; sys.modules.update(torch=None, minigrid=None, matplotlib=None);"
        f"from probeaudit.cli import main; sys.exit(main([{command!r}]))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 2
    assert f"`probeaudit {command}` needs the benchmark" in done.stderr
    assert "pip uninstall probeaudit-audit" in done.stderr
