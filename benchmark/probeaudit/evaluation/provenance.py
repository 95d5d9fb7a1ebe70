"""What a run was made with, and the digests by which its records are known to be current."""

import platform
from typing import Any

from probeaudit.encoders.models import local_digest
from probeaudit.encoders.specs import Encoder
from probeaudit.scenarios import Scenario
from probeaudit.support.digests import digest, portable_code_digest, versions

DEFINITION = "the definition of {}"
METHOD_OF = "the method of {}"
STATED = "the statement of {}"
METHOD = (
    "scenarios/gridworld/*.py",
    "scenarios/splits.py",
    "evaluation/study.py",
    "evaluation/analyses/*.py",
    "support/kernel.py",
    "evaluation/self_audit.py",
)
LIBRARIES = ("probeaudit", "minigrid", "gymnasium", "numpy", "scikit-learn", "umap-learn")


def provenance() -> dict[str, Any]:
    """Each encoder's own libraries are in its record."""
    return {"python": platform.python_version(), **versions(*LIBRARIES)}


def method_input(scenario: Scenario) -> dict[str, str]:
    return {
        METHOD_OF.format(scenario.name): digest(
            scenario.source or scenario, portable_code_digest(*METHOD)
        )
    }


def definition_input(encoder: Encoder) -> dict[str, str]:
    """Known without loading anything, so checked even when the encoder is not selected."""
    return {DEFINITION.format(encoder.name): digest(encoder.definition, local_digest(encoder))}
