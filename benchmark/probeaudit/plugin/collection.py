"""Parametrizing the cases with those of their analyses, and putting them in order."""

from typing import Any

import pytest

from probeaudit.api.analyses import ANALYSES
from probeaudit.api.settings import Settings
from probeaudit.evaluation.analysis import Case
from probeaudit.evaluation.engine import running_order


def parameter(item: pytest.Item, name: str) -> Any:
    """Return an item's `case` or `claim`, or None."""
    return getattr(getattr(item, "callspec", None), "params", {}).get(name)


class Collection:
    """A function marked `analysis("NAME")` gets each case of that analysis as `case`.

    With `shared=True` it gets those of any number of analyses, under their names and markers.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        settings = self._settings
        if metafunc.definition.path.parent.name != "cases":
            return
        if "claim" in metafunc.fixturenames:
            slow = {name: [pytest.mark.finetune] for name in settings.finetuned}
            claims = [
                pytest.param(claim, id=claim.id, marks=slow.get(claim.encoder, []))
                for claim in settings.claims
            ]
            metafunc.parametrize("claim", claims)
        if marker := metafunc.definition.get_closest_marker("analysis"):
            cases = [
                _parameter(case, marker.kwargs.get("shared", False))
                for name in marker.args
                for scenario in settings.scenarios
                for case in ANALYSES[name].cases(scenario, settings.encoders)
            ]
            metafunc.parametrize("case", cases)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        encoders = self._settings.encoders

        def place(item: pytest.Item) -> tuple[bool, int]:
            if case := parameter(item, "case"):
                return running_order(case, encoders)
            return bool(item.get_closest_marker("finetune")), len(encoders)

        # A function with nothing to run on, such as a claim where none is stated, is no case.
        items[:] = sorted((item for item in items if not item.name.endswith("[NOTSET]")), key=place)


def _parameter(case: Case, shared: bool) -> Any:
    marks = [pytest.mark.finetune] if case.needs_finetuning else []
    if not shared:
        return pytest.param(case, id=case.id, marks=marks)
    marks.append(getattr(pytest.mark, case.analysis.marker))
    return pytest.param(case, id=f"{case.analysis.name}-{case.id}", marks=marks)
