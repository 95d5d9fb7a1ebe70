"""All the sets of one audit, end to end, with each column encoded once across them.

A *row* here is a position in the pool. A set that lacks a column has the code -1 in it.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from probeaudit.data.dataset import Data
from probeaudit.data.text import display
from probeaudit.data.times import rank_times
from probeaudit.data.values import Codes, Kind, combine, encode

if TYPE_CHECKING:
    from probeaudit.audit.matching.fingerprints import Fingerprints
    from probeaudit.audit.matching.near import EmbeddingSearch, Search


class Matches(NamedTuple):
    """For each of `rows`, the row that it matches (or -1), and what they have in common."""

    rows: Codes
    partners: Codes
    causes: NDArray[np.object_]

    @classmethod
    def none(cls, rows: Codes) -> "Matches":
        return cls(rows, np.full(len(rows), -1), np.full(len(rows), "", dtype=object))

    @property
    def found(self) -> NDArray[np.bool_]:
        return self.partners >= 0

    def otherwise(self, partners: Codes, causes: Any) -> "Matches":
        """These matches, and the given ones for the rows that have none yet."""
        new = ~self.found & (partners >= 0)
        causes = np.where(new, np.asarray(causes, dtype=object), self.causes)
        return Matches(self.rows, np.where(new, partners, self.partners), causes)


class Pool:
    def __init__(self, sets: Mapping[str, Data], embedding_radius: float | None = None) -> None:
        """The first of `sets` is the training set."""
        self.sets = dict(sets)
        self.train = next(iter(sets))
        self._embedding_radius = embedding_radius
        *starts, self.size = accumulate(map(len, sets.values()), initial=0)
        self._starts = starts
        self._names = list(sets)
        self._near: dict[tuple[str, ...], Matches] = {}

    def rows(self, *names: str) -> Codes:
        starts = [self._starts[self._names.index(name)] for name in names]
        ranges = [at + np.arange(len(self.sets[n])) for at, n in zip(starts, names, strict=True)]
        return np.concatenate(ranges)

    def home(self, row: int) -> tuple[str, int]:
        """The set that holds a row, and the row's position in that set."""
        index = bisect_right(self._starts, row) - 1
        return self._names[index], int(row) - self._starts[index]

    def cell(self, row: int, pick: Callable[[Data], Any]) -> Any:
        name, position = self.home(row)
        return pick(self.sets[name])[position]

    def label(self, row: int) -> str:
        return display(self.cell(row, lambda data: data.labels))

    def image_files(self) -> Iterator[str]:
        return (p for data in self.sets.values() for p in data.images or () if isinstance(p, str))

    @cached_property
    def labels(self) -> Codes:
        return self._encode("the label", "label", lambda data: data.labels)

    @cached_property
    def groups(self) -> dict[str, Codes]:
        return self._encode_named("group", lambda data: data.groups)

    @cached_property
    def times(self) -> Codes:
        return self._spread("the time", lambda data: data.time, rank_times)

    @cached_property
    def identities(self) -> dict[str, Codes]:
        """The codes by which two rows are exactly the same item: "pixels" and "key"."""
        keys = list(self._encode_named("key", lambda data: data.keys).values())
        found = {"key": np.where(keys[0] < 0, -1, combine([k + 1 for k in keys]))} if keys else {}
        if self.sets[self.train].images is not None:
            found = {"pixels": self._pixels[1], **found}
        return found

    @cached_property
    def inputs(self) -> Codes | None:
        """What a model can tell apart: pixels, or failing those keys, or failing those vectors."""
        if self.identities:
            return next(iter(self.identities.values()))
        return self.embedding_search.codes if self.embedding_search else None

    @cached_property
    def searches(self) -> dict[str, "Search"]:
        """The spaces in which near copies are sought, by what a match there is called."""
        found: dict[str, Search] = {}
        if self.sets[self.train].images is not None and self._pixels[0].short_sides.any():
            from probeaudit.audit.matching.near import PictureSearch

            found["similar pixels"] = PictureSearch(*self._pixels)
        if self.embedding_search:
            found["embedding"] = self.embedding_search
        return found

    @cached_property
    def embedding_search(self) -> "EmbeddingSearch | None":
        if self.sets[self.train].embeddings is None:
            return None
        from probeaudit.audit.matching.near import EmbeddingSearch

        codes = self._encode("the embedding", "key", lambda data: data.embeddings)
        held = np.concatenate(
            [d.embeddings for d in self.sets.values() if d.embeddings is not None]
        )
        distinct = held[np.unique(codes[codes >= 0], return_index=True)[1]]
        train = np.unique(codes[self.rows(self.train)])
        return EmbeddingSearch(distinct, codes, train, self._embedding_radius)

    def copies(self, name: str, against: Sequence[str]) -> Matches:
        """The rows of a set that have the same pixels or key as a row of the other sets."""
        rows, references = self.rows(name), self.rows(*against)
        matches = Matches.none(rows)
        for cause, codes in self.identities.items():
            matches = matches.otherwise(first_rows(codes, references)[codes[rows]], cause)
        return matches

    def near_copies(self, name: str, against: Sequence[str]) -> Matches:
        """The rows of a set that nearly copy a row of the other sets, and exactly copy none."""
        if (name, *against) not in self._near:
            exact = self.copies(name, against)
            matches = Matches.none(exact.rows)
            for cause, search in self.searches.items():
                holder = first_rows(search.codes, self.rows(*against))
                items = np.where(exact.found | matches.found, -1, search.codes[exact.rows])
                queries = np.unique(items[(items >= 0) & (holder[items] < 0)])
                holder[queries] = holder[search.match(queries, np.flatnonzero(holder >= 0))]
                matches = matches.otherwise(holder[items], cause)
            self._near[name, *against] = matches
        return self._near[name, *against]

    def any_copies(self, name: str, against: Sequence[str]) -> Matches:
        return self.copies(name, against).otherwise(*self.near_copies(name, against)[1:])

    @cached_property
    def _pixels(self) -> tuple["Fingerprints", Codes]:
        from probeaudit.audit.matching.fingerprints import take_fingerprints

        names = [name for name, data in self.sets.items() if data.images is not None]
        rows = self.rows(*names)

        def locate(index: int) -> str:
            name, position = self.home(rows[index])
            data = self.sets[name]
            listed = data.origin and data.row_name(position) != data.place(position)
            return f"{data.row_name(position)} ({data.place(position) if listed else name})"

        prints = take_fingerprints([p for n in names for p in self.sets[n].images or ()], locate)
        codes = np.full(self.size, -1)
        codes[rows] = prints.codes
        return prints, codes

    def _encode_named(
        self, kind: Kind, pick: Callable[[Data], Mapping[str, NDArray]]
    ) -> dict[str, Codes]:
        def column(name: str) -> Codes:
            return self._encode(f"{kind} {name!r}", kind, lambda data: pick(data).get(name))

        return {name: column(name) for name in pick(self.sets[self.train])}

    def _encode(self, title: str, kind: Kind, pick: Callable[[Data], NDArray | None]) -> Codes:
        return self._spread(title, pick, lambda columns, locate: encode(columns, kind, locate))

    def _spread(
        self, title: str, pick: Callable[[Data], NDArray | None], encoder: Callable[..., Codes]
    ) -> Codes:
        columns = {name: pick(data) for name, data in self.sets.items()}
        present = {name: column for name, column in columns.items() if column is not None}
        codes = np.full(self.size, -1)
        if present:
            rows = self.rows(*present)

            def locate(index: int) -> str:
                name, position = self.home(rows[index])
                return f"{title} at {self.sets[name].place(position)} ({name})"

            codes[rows] = encoder(list(present.values()), locate)
        return codes


def first_rows(codes: Codes, rows: Codes) -> Codes:
    """For each code, the first of `rows` that has it, or -1. Looking up -1 gives -1."""
    first = np.full(codes.max() + 2, -1)
    present, positions = np.unique(codes[rows], return_index=True)
    first[present] = rows[positions]
    first[-1] = -1
    return first
