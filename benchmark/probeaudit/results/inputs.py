"""The names of a record's inputs. A record is stale while one differs from its latest digest."""

from collections.abc import Mapping
from typing import Any

from probeaudit.support.digests import digest

DEFINITION = "the definition of {}"
METHOD_OF = "the method of {}"
STATED = "the statement of {}"
VECTORS = "the vectors of {} in {}"
WEIGHTS = "the weights of {}"
TEST_ROWS = "the test set {0.test_set} of {0.comparison} in {0.scenario}"
# Beside an input, a run may give the digest by which release 0.2.0 knew the very same thing.
RELEASED = "{}, as of 0.2.0"
RELEASED_METHOD = "0.2.0"


def vectors_digest(description: Mapping[str, Any]) -> str:
    """Digest what can change an encoder's vectors, its definition aside, from its own record."""
    keys = "version", "weights", "device", "engine", "libraries"
    return digest([description.get(key) for key in keys])
