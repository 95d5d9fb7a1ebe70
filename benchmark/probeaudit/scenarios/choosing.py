"""Finding the scenarios that a user asks for, by name or in a file of their own."""

import runpy
import sys
from collections.abc import Iterable
from pathlib import Path

from probeaudit.scenarios.built_in import FAMILIES, SCENARIOS
from probeaudit.scenarios.scenario import Scenario
from probeaudit.support.errors import ProbeauditError, unknown_name
from probeaudit.support.usercode import describe_error

ALL = "all"


def choose_scenarios(specs: Iterable[str | Path | Scenario], root: Path) -> tuple[Scenario, ...]:
    chosen: dict[str, Scenario] = {}
    for spec in dict.fromkeys(each if isinstance(each, Scenario) else str(each) for each in specs):
        for scenario in _scenarios(spec, root):
            if chosen.setdefault(scenario.name, scenario) != scenario:
                raise ProbeauditError(f"two scenarios are called {scenario.name!r}")
    return tuple(chosen.values())


def built_in(name: str) -> Scenario | None:
    family, _, number = name.rpartition("-")
    if name in SCENARIOS or family not in FAMILIES or not number.isdecimal():
        return SCENARIOS.get(name)
    make, numbers = FAMILIES[family]
    if int(number) not in numbers:
        raise ProbeauditError(f"{family}-N takes an N from {numbers[0]} to {numbers[-1]}")
    return make(int(number))


def _scenarios(spec: str | Scenario, root: Path) -> list[Scenario]:
    if isinstance(spec, Scenario):
        return [_with_own_name(spec)]
    if spec == ALL:
        return list(SCENARIOS.values())
    if spec.endswith(".py"):
        return _from_file((root / Path(spec).expanduser()).resolve())
    if scenario := built_in(spec):
        return [scenario]
    raise ProbeauditError(unknown_name("scenario", spec, [*SCENARIOS, ALL]))


def _from_file(file: Path) -> list[Scenario]:
    """Return every scenario that the file makes, whichever variable it is kept in."""
    if not file.is_file():
        raise ProbeauditError(f"there is no scenario file {file}")
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    try:
        values = runpy.run_path(str(file)).values()
    except Exception as error:
        cause = error if isinstance(error, ProbeauditError) else describe_error(error)
        raise ProbeauditError(f"cannot load {file.name}: {cause}") from error
    found = [each for each in values if isinstance(each, Scenario)]
    if not (own := [each for each in found if each not in SCENARIOS.values()]):
        raise ProbeauditError(f"{file.name} sets no variable to a new Scenario")
    return list(map(_with_own_name, own))


def _with_own_name(scenario: Scenario) -> Scenario:
    """Published figures and stored records go by the built-in names, so no other may take one."""
    if built_in(scenario.name) not in (None, scenario):
        raise ProbeauditError(f"{scenario.name!r} is a built-in scenario's name; choose another")
    return scenario
