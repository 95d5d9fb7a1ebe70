"""Parametrizing the cases over their axes, and putting them in order."""

from collections.abc import Iterator, Sequence
from itertools import product
from types import SimpleNamespace
from typing import Any

import pytest

from probeaudit.scenarios import Scenario
from probeaudit.settings import Settings

AXES = ("scenario", "encoder", "comparison", "test_set")


def parameters(item: pytest.Item) -> dict[str, Any]:
    return getattr(getattr(item, "callspec", None), "params", {})


def name_of(value: Any) -> Any:
    return getattr(value, "name", value)


class Collection:
    """A case gets every value of each axis that it, or a fixture of its, takes as an argument.

    `@pytest.mark.axes(test_set=[...], where=lambda case: ...)` replaces or narrows the values.
    In place of a list, a function of the scenario may give them.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if metafunc.definition.path.parent.name != "cases":
            return
        if "claim" in metafunc.fixturenames:
            claims = [self._case([c], c.id, c.encoder) for c in self._settings.claims]
            metafunc.parametrize("claim", claims)
        if names := [axis for axis in AXES if axis in metafunc.fixturenames]:
            marker = metafunc.definition.get_closest_marker("axes")
            overrides = dict(marker.kwargs) if marker else {}
            cases = [c for s in self._settings.scenarios for c in self._cases(s, names, overrides)]
            metafunc.parametrize(names, cases)

    def _cases(self, scenario: Scenario, names: list[str], overrides: dict[str, Any]) -> Iterator:
        choices: dict[str, Any] = {
            "scenario": [scenario],
            "encoder": filter(scenario.runs, self._settings.encoders),
            "comparison": scenario.comparisons,
            "test_set": scenario.test_sets,
        } | overrides
        lists = (
            choices[name](scenario) if callable(choices[name]) else choices[name] for name in names
        )
        for values in product(*lists):
            case = SimpleNamespace(**dict(zip(names, values, strict=True)))
            if "where" not in overrides or overrides["where"](case):
                encoder = name_of(getattr(case, "encoder", None))
                yield self._case(values, "-".join(map(name_of, values)), encoder)

    def _case(self, values: Sequence[Any], case_id: str, encoder: str | None) -> Any:
        marks = [pytest.mark.finetune] if encoder in self._settings.finetuned else []
        return pytest.param(*values, id=case_id, marks=marks)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Cases without an encoder first, then one encoder at a time, fine-tuned ones last."""
        order = [encoder.name for encoder in self._settings.encoders]

        def place(item: pytest.Item) -> tuple[bool, int]:
            slow = bool(item.get_closest_marker("finetune"))
            if (encoder := name_of(parameters(item).get("encoder"))) in order:
                return slow, order.index(encoder)
            return slow, len(order) if "claim" in parameters(item) else -1

        # A case with nothing to run on, such as a claim where none is stated, is no case at all.
        items[:] = sorted((item for item in items if not item.name.endswith("[NOTSET]")), key=place)
