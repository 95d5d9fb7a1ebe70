"""Frames: each view of a state is rendered once and kept compressed."""

import struct
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cache, cached_property
from typing import Any, overload

import numpy as np

from probeaudit.scenarios.gridworld.layouts import Layout, place
from probeaudit.scenarios.gridworld.looks import drawn_grid, parse_view
from probeaudit.scenarios.gridworld.states import parse_state
from probeaudit.support.cache import RowStore
from probeaudit.support.digests import array_digest

TILE_PIXELS = 32
_HEADER = struct.Struct("<16sHH")  # the pixels' digest, the height and the width
_TILES: dict[tuple, np.ndarray] = {}


def render(layouts: Mapping[str, Layout], views: Iterable[str]) -> Iterator[np.ndarray]:
    """The full grid as uint8 RGB, with the agent's field of view highlighted."""
    from unittest.mock import patch

    from minigrid.core.grid import Grid

    draw_tile = Grid.render_tile

    def tile(shown: Any, **how: Any) -> np.ndarray:
        # MiniGrid's own cache serves the whole process and is blind to a tile's class, so whichever
        # kind of lava was drawn first would stand for all the others.
        key = type(shown), shown and shown.encode(), *how.values()
        if key not in _TILES:
            with patch.object(Grid, "tile_cache", {}):
                _TILES[key] = draw_tile(shown, **how)
        return _TILES[key]

    @cache
    def stage(look: str, name: str) -> Any:
        env = copy(layouts[name].env)
        env.grid = drawn_grid(look, layouts[name])
        return env

    for look, state in map(parse_view, views):
        name, pose = parse_state(state)
        place(env := stage(look, name), pose)
        with patch.object(Grid, "render_tile", staticmethod(tile)):
            frame = env.get_frame(highlight=True, tile_size=TILE_PIXELS)
        yield frame


class Frames(Sequence[np.ndarray]):
    """Frames that are unpacked only when asked for."""

    def __init__(self, packed: list[np.ndarray]) -> None:
        self._packed = packed

    @staticmethod
    def pack(frame: np.ndarray) -> np.ndarray:
        header = _HEADER.pack(bytes.fromhex(array_digest(frame)), *frame.shape[:2])
        return np.frombuffer(header + zlib.compress(frame.tobytes(), 1), np.uint8)

    @cached_property
    def digests(self) -> list[str]:
        """Equal for frames with equal pixels, whichever state or world they come from."""
        return [_HEADER.unpack_from(packed.data)[0].hex() for packed in self._packed]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {digest: at for at, digest in enumerate(self.digests)}

    def with_digest(self, digest: str) -> np.ndarray:
        return self[self._places[digest]]

    def unpacked(self) -> list[np.ndarray]:
        """All at once, with equal frames sharing one array."""
        return list(map(cache(self.with_digest), self.digests))

    def __len__(self) -> int:
        return len(self._packed)

    @overload
    def __getitem__(self, index: int) -> np.ndarray: ...
    @overload
    def __getitem__(self, index: slice) -> "Frames": ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Frames(self._packed[index])
        packed = self._packed[index].data
        _, height, width = _HEADER.unpack_from(packed)
        pixels = np.frombuffer(zlib.decompress(packed[_HEADER.size :]), np.uint8)
        return pixels.reshape(height, width, 3)


class FrameStore:
    """A world's frames by view. Its layouts are asked for only if a frame is missing."""

    def __init__(self, store: RowStore, layouts: Callable[[], Mapping[str, Layout]]) -> None:
        self._store, self._layouts = store, layouts

    def __call__(self, views: np.ndarray) -> Frames:
        return Frames(self._store.get(views.tolist(), self._render))

    def _render(self, views: list[str]) -> Iterator[np.ndarray]:
        return map(Frames.pack, render(self._layouts(), views))
