"""Groups that the names of files give: by the user's pattern, or by Roboflow's."""

import re
from collections.abc import Sequence

from numpy.typing import NDArray

from probeaudit.data.columns import objects
from probeaudit.support.errors import InputError

ROBOFLOW_GROUP = "roboflow_source"
_ROBOFLOW_NAME = re.compile(r"([^/]+)\.rf\.[\dA-Za-z]{16,}\.\w+$")


def groups_by_pattern(patterns: Sequence[str], names: Sequence[str | None]) -> dict[str, NDArray]:
    """Return a group for each (?P<NAME>...) of each pattern, or else one called "pattern"."""
    groups: dict[str, NDArray] = {}
    for pattern in patterns:
        try:
            compiled = re.compile(pattern)
        except re.error as error:
            raise InputError(f"the group pattern {pattern} is not valid: {error}") from None
        if None in names or not names:
            raise InputError("a group pattern needs pictures that all have file names")
        matches = []
        for name in map(str, names):
            if (match := compiled.search(name)) is None:
                raise InputError(f"the group pattern {pattern} does not match {name}")
            matches.append(match)
        found = {name: [match[name] for match in matches] for name in compiled.groupindex}
        found = found or {"pattern": ["/".join(m.groups("")) or m[0] for m in matches]}
        if repeated := found.keys() & groups.keys():
            raise InputError(
                f"two patterns give the group {repeated.pop()!r}. Name each, as in (?P<patient>...)"
            )
        groups |= {name: objects(values) for name, values in found.items()}
    return groups


def roboflow_sources(names: Sequence[str | None]) -> NDArray | None:
    """Return the photograph that each NAME.rf.HASH file was made from, if any is named so."""
    if None in names or not any(".rf." in str(name) for name in names):
        return None
    matches = [_ROBOFLOW_NAME.search(str(name)) for name in names]
    if not any(matches):
        return None
    return objects(
        [match[1] if match else name for match, name in zip(matches, names, strict=True)]
    )
