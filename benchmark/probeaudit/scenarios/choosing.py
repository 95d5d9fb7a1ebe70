"""From what users write, a name or a file of their own, to scenarios."""

import runpy
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from probeaudit.scenarios.built_in import FAMILIES, SCENARIOS
from probeaudit.scenarios.scenario import Scenario
from probeaudit.support.errors import ProbeauditError, unknown_name
from probeaudit.support.usercode import describe_error, source_digest

ALL = "all"


def choose_scenarios(specs: Iterable[str], root: Path) -> tuple[Scenario, ...]:
    chosen: dict[str, Scenario] = {}
    for spec in dict.fromkeys(map(str, specs)):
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


def _scenarios(spec: str, root: Path) -> list[Scenario]:
    if spec == ALL:
        return list(SCENARIOS.values())
    if spec.endswith(".py"):
        return _from_file((root / Path(spec).expanduser()).resolve())
    if scenario := built_in(spec):
        return [scenario]
    raise ProbeauditError(unknown_name("scenario", spec, [*SCENARIOS, ALL]))


def _from_file(file: Path) -> list[Scenario]:
    """Every scenario that the file makes, whichever variable it is kept in."""
    if not file.is_file():
        raise ProbeauditError(f"there is no scenario file {file}")
    sys.path += [str(file.parent)] * (str(file.parent) not in sys.path)
    try:
        values = runpy.run_path(str(file)).values()
    except Exception as error:
        cause = error if isinstance(error, ProbeauditError) else describe_error(error)
        raise ProbeauditError(f"cannot load {file.name}: {cause}") from error
    found = [each for each in values if isinstance(each, Scenario)]
    if not (own := [each for each in found if each not in SCENARIOS.values()]):
        raise ProbeauditError(f"{file.name} sets no variable to a new Scenario")
    for scenario in own:
        if built_in(scenario.name):
            raise ProbeauditError(
                f"{scenario.name!r} is a built-in scenario's name; choose another"
            )
    source = source_digest(file.stem, file)
    return [replace(scenario, source=source) for scenario in own]
