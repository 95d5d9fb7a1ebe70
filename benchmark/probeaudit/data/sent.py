"""Frames that reach a worker process as their content, since their store cannot follow them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from probeaudit.data.pictures import Stored
from probeaudit.support.errors import InputError


class Sent(Stored):
    """A stored frame that is read when it is pickled."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            return _same, (next(self.store.read([self.row])),)
        except Exception as error:  # The worker reports it, as it does any unreadable picture.
            return Stored, (_Unreadable(str(error)), self.row)


@dataclass(frozen=True)
class _Unreadable:
    cause: str

    def read(self, rows: Sequence[int]) -> Iterator[Any]:
        raise InputError(self.cause)


def _same(content: Any) -> Any:
    return content
