"""For each of some rows, the row that it matches."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from probeaudit.data.values import Codes


class Matches(NamedTuple):
    """For each of `rows`, the row that it matches (or -1), why, and any further evidence."""

    rows: Codes
    partners: Codes
    causes: NDArray[np.object_]
    details: NDArray[Any]

    @classmethod
    def none(cls, rows: Codes) -> "Matches":
        return cls(rows, np.full(len(rows), -1), *np.full((2, len(rows)), None))

    @property
    def found(self) -> NDArray[np.bool_]:
        return self.partners >= 0

    def otherwise(self, partners: Codes, causes: Any, details: Any = None) -> "Matches":
        """Return these matches, and the given ones for the rows that have none yet."""
        new = ~self.found & (partners >= 0)
        return Matches(
            self.rows,
            np.where(new, partners, self.partners),
            np.where(new, np.asarray(causes, dtype=object), self.causes),
            np.where(new, np.asarray(details, dtype=object), self.details),
        )

    def __or__(self, other: "Matches") -> "Matches":
        return self.otherwise(*other[1:])

    def without(self, dropped: NDArray[np.bool_]) -> "Matches":
        return self._replace(partners=np.where(dropped, -1, self.partners))

    @property
    def links(self) -> NDArray[np.intp]:
        """Return the matched pairs of rows, as 2 x N."""
        return np.array([self.rows, self.partners])[:, self.found]


def first_rows(codes: Codes, rows: Codes) -> Codes:
    """Return, for each code, the first of `rows` that has it, or -1. Looking up -1 gives -1."""
    first = np.full(codes.max() + 2, -1)
    present, positions = np.unique(codes[rows], return_index=True)
    first[present] = rows[positions]
    first[-1] = -1
    return first


def links(codes: Codes) -> NDArray[np.intp]:
    """Return each row linked to the first with its code, as 2 x N."""
    rows = np.arange(len(codes))
    first = first_rows(codes, rows)[codes]
    return np.array([rows, first])[:, (first >= 0) & (first != rows)]
