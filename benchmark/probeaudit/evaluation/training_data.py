"""Auditing the data that a user says an encoder was trained on."""

import numpy as np

from probeaudit.encoders.specs import Encoder
from probeaudit.evaluation.study import Study
from probeaudit.support.errors import InputError, ProbeauditError


def seen_rows(study: Study, encoder: Encoder) -> np.ndarray:
    """Return, for each row of the study's data, whether the encoder's training data copies it.

    One audit serves every fold: whether a row was seen does not depend on where it is tested.
    """
    from probeaudit.audit import Data, audit, read

    data, source = study.data, encoder.trained_on
    items = np.unique(data.items)
    try:
        trained_on = source if isinstance(source, Data) else read(source)
        if trained_on.images is None:
            raise InputError("it has no pictures to compare with the scenario's frames")
        ours = Data(images=study.frames(items).unpacked())
        result = audit(Data(images=trained_on.images), {"test": ours}, cache=study.cache.folder)
    except InputError as error:
        raise ProbeauditError(f"the training data of {encoder.name}: {error}") from error
    leaks = (check for check in result.checks if check.kind == "leak")
    found = [row for check in leaks for row in check.evidence.get("rows", [])]
    return np.isin(data.items, items[np.array(found, int)])
