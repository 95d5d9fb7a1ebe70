"""The distinct values of one set's column, with the means to say where each is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from probeaudit.data.text import display
from probeaudit.support.errors import InputError


@dataclass
class Distinct:
    """The distinct `values` of a column in one set, and the canonical `texts` of those."""

    codes: NDArray[np.intp]
    values: list[Any]
    texts: list[str]
    dtype: np.dtype
    locate: Callable[[int], str]

    def place(self, index: int) -> str:
        """Return the first row that holds the value at `index`."""
        return self.locate(int(np.argmax(self.codes == index)))

    def refuse(self, index: int, cause: str) -> NoReturn:
        raise InputError(f"{self.place(index)} is {display(self.values[index])!r}, {cause}")
