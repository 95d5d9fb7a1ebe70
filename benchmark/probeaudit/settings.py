"""A run's settings: command-line options, over `[tool.probeaudit]`, over the defaults."""

import re
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from probeaudit.encoders import catalogue
from probeaudit.encoders.hardware import ENGINES
from probeaudit.encoders.recipe import Recipe
from probeaudit.encoders.specs import Encoder
from probeaudit.evaluation.claims import Claim, parse_claim
from probeaudit.results.results import FILE_NAME
from probeaudit.scenarios import Scenario
from probeaudit.scenarios.choosing import choose_scenarios
from probeaudit.support.errors import ProbeauditError, unknown_name

DEFAULTS: dict[str, Any] = {
    "encoders": [],
    "scenarios": ["paper"],
    "reports": "reports",
    "cache": str(user_cache_path("probeaudit")),
    "device": "auto",
    "engine": "tuned",
    "finetuned-epochs": Recipe().epochs,
    "contaminated-epochs": 8,
    "claims": [],
}
_TYPE_NAMES = {list: "a list", str: "text", int: "a whole number"}


@dataclass(frozen=True)
class Settings:
    encoders: tuple[Encoder, ...]
    named: tuple[Encoder, ...]
    """The controls and those that the user chose. If one of these cannot load, the run fails."""
    scenarios: tuple[Scenario, ...]
    reports: Path
    cache: Path
    device: str
    engine: str
    recipes: dict[str, Recipe]
    claims: tuple[Claim, ...]

    @property
    def finetuned(self) -> list[str]:
        return [encoder.name for encoder in self.encoders if encoder.finetuning]


def load_settings(folder: Path, options: Mapping[str, Any]) -> Settings:
    """A relative path counts from where it was written: `folder`, or beside pyproject.toml."""
    root, table = _project_table(folder)
    given = {key: value for key, value in options.items() if value is not None}
    values = DEFAULTS | table | given

    def base(key: str) -> Path:
        return root if key in table and key not in given else folder

    reports, cache = (
        configured_folder(folder, key, given.get(key)) for key in ("reports", "cache")
    )
    _check_choices(values)
    # Last on the path, so that a stray file in the user's folder cannot shadow a library.
    sys.path += [str(place) for place in (folder, root) if str(place) not in sys.path]
    scenarios = choose_scenarios(values["scenarios"] or [""], base("scenarios"))
    claims = tuple(parse_claim(claim, root, scenarios) for claim in values["claims"])
    if any(claim.of == reports / FILE_NAME for claim in claims):
        raise ProbeauditError(
            "a claim compares with the results.json that this run rewrites, so it would pass on "
            "the second try. Point it at a copy."
        )
    epochs = {kind: values[f"{kind}-epochs"] for kind in ("finetuned", "contaminated")}
    encoders = catalogue.choose(values["encoders"], base("encoders"))
    named = catalogue.choose(values["encoders"], base("encoders"), defaults=())
    if not any(scenario.finetunes for scenario in scenarios):
        if finetuned := [encoder.name for encoder in named if encoder.finetuning]:
            cause = "needs one training set for all test sets, as in the scenario `paper`"
            raise ProbeauditError(f"{finetuned[0]} {cause}")
        encoders = tuple(encoder for encoder in encoders if not encoder.finetuning)
    return Settings(
        encoders=encoders,
        named=named,
        scenarios=scenarios,
        reports=reports,
        cache=cache,
        device=values["device"],
        engine=values["engine"],
        recipes={kind: Recipe(epochs=count) for kind, count in epochs.items()},
        claims=claims,
    )


def configured_folder(folder: Path, key: str, given: str | None) -> Path:
    """The `reports` or `cache` folder. For this, none of the user's code is run."""
    root, table = _project_table(folder)
    base = root if key in table and given is None else folder
    written = table.get(key, DEFAULTS[key]) if given is None else given
    resolved = (base / Path(written).expanduser()).resolve()
    if resolved.exists() and not resolved.is_dir():
        raise ProbeauditError(f"{key} must be a folder, and {resolved} is a file")
    return resolved


def _project_table(folder: Path) -> tuple[Path, dict[str, Any]]:
    """`[tool.probeaudit]` of the nearest pyproject.toml at or above `folder`."""
    files = (place / "pyproject.toml" for place in (folder, *folder.parents))
    if not (file := next(filter(Path.is_file, files), None)):
        return folder, {}
    try:
        table = tomllib.loads(file.read_text("utf-8-sig")).get("tool", {}).get("probeaudit", {})
    except (ValueError, OSError, RecursionError) as error:
        raise ProbeauditError(f"cannot read {file}: {error}") from error
    table = {key.replace("_", "-"): value for key, value in table.items()}
    for key, value in table.items():
        if key not in DEFAULTS:
            raise ProbeauditError(f"{file}: {unknown_name('setting', key, DEFAULTS)}")
        if type(value) is not (wanted := type(DEFAULTS[key])):
            raise ProbeauditError(f"{file}: {key} must be {_TYPE_NAMES[wanted]}")
    return file.parent, table


def _check_choices(values: Mapping[str, Any]) -> None:
    if values["engine"] not in ENGINES:
        raise ProbeauditError(unknown_name("engine", values["engine"], ENGINES))
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", values["device"]):
        devices = ["auto", "cpu", "cuda", "cuda:0", "mps"]
        raise ProbeauditError(unknown_name("device", values["device"], devices))
    for key in ("finetuned-epochs", "contaminated-epochs"):
        if values[key] < 1:
            raise ProbeauditError(f"{key} must be at least 1")
