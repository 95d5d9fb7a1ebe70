"""PyTorch data sets, and anything else whose items are pairs of a picture and a label.

The audit reads what is stored. A random augmentation would make a copy look like a new picture.
"""

import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.data.columns import objects
from probeaudit.data.frames import Frames, LocalStore
from probeaudit.data.layout import is_picture_or_video
from probeaudit.data.table import Columns, Table, join
from probeaudit.support.errors import InputError

_TRANSFORMS = ("transform", "transforms", "augment", "augmentation", "augmentations")
_PICTURE_KEYS = ("image", "img", "pixel_values")
_TRIALS = 24


def accepts(source: Any) -> bool:
    if isinstance(source, Path | str | bytes | Mapping) or hasattr(source, "__array__"):
        return False
    if isinstance(source, Sequence):
        return len(source) > 0 and isinstance(source[0], tuple) and len(source[0]) == 2
    return _is_loader(source) or (hasattr(source, "__getitem__") and hasattr(source, "__len__"))


def read(source: Any, options: Columns) -> Table:
    name = f"the {type(source).__name__}"
    if _is_loader(source):
        from_sampler = getattr(source.sampler, "indices", None)
        table = read(source.dataset, options)
        return table if from_sampler is None else table.take(np.asarray(from_sampler))
    if _is_torch(source, "Subset"):
        return read(source.dataset, options).take(np.asarray(source.indices, np.intp))
    if _is_torch(source, "ConcatDataset"):
        table = join(name, [read(part, options) for part in source.datasets])
        return table.take(np.arange(table.length))
    labels: Any
    if _lists_its_files(source):
        paths, labels = zip(*source.samples, strict=True)
        pictures = Frames(map(str, paths), _relative(paths, getattr(source, "root", "")))
    else:
        stored = _without_randomness(source, name)
        pictures, labels = Frames.of(_Items(stored), range(len(stored))), _labels(stored)
    table = Table(name, {"image": pictures}, defaults=Columns(image="image"), format="indexable")
    if labels is None:
        return table
    classes = getattr(source, "classes", None)
    if isinstance(classes, list) and all(label in range(len(classes)) for label in set(labels)):
        labels = [classes[label] for label in labels]
    defaults = Columns(image="image", label="label")
    return replace(table.with_columns({"label": objects(labels)}), defaults=defaults)


class _Items(LocalStore):
    def __init__(self, dataset: Any) -> None:
        super().__init__(mean_bytes=math.inf)  # Reading an item is itself the slow part.
        self._dataset = dataset

    def read(self, rows: Sequence[int]) -> Iterator[Any]:
        from probeaudit.data.pictures import fetch

        # A user's data set is written for worker processes, and may share a file between items.
        is_safe = type(self._dataset).__module__.startswith(("torch", "builtins"))
        for row in rows:
            with nullcontext() if is_safe else self.lock:
                picture = _pair(self._dataset[int(row)])[0]
            yield next(fetch([str(picture)])) if isinstance(picture, str | Path) else picture


def _is_torch(source: Any, name: str) -> bool:
    return type(source).__name__ == name and type(source).__module__.startswith("torch.")


def _is_loader(source: Any) -> bool:
    return all(hasattr(source, name) for name in ("dataset", "sampler", "collate_fn"))


def _lists_its_files(source: Any) -> bool:
    """Return whether, like an ImageFolder, it has a path and a class for each item in `samples`."""
    samples = getattr(source, "samples", None)
    if not isinstance(samples, list) or not samples or len(samples) != len(source):
        return False
    first = samples[0]
    is_pair = isinstance(first, tuple) and len(first) == 2 and isinstance(first[1], int)
    return is_pair and is_picture_or_video(str(first[0])) and Path(first[0]).is_file()


def _relative(paths: Sequence[Any], root: Any) -> list[str]:
    return [str(path).removeprefix(str(root)).replace("\\", "/").lstrip("/") for path in paths]


def _pair(item: Any) -> tuple[Any, Any]:
    """Return an item's picture, and its label if that is a single value."""
    if isinstance(item, Mapping):
        key = next((key for key in _PICTURE_KEYS if key in item), None)
        if key is None:
            raise InputError(f"an item has none of the keys {', '.join(_PICTURE_KEYS)}")
        item = item[key], item.get("label")
    if not isinstance(item, tuple | list):
        return item, None
    label: Any = item[1] if len(item) > 1 else None
    if getattr(label, "shape", None) in ((), (1,)):
        label = label.item()
    return item[0], label if isinstance(label, str | int | float) else None


def _labels(dataset: Any) -> list[Any] | None:
    if not len(dataset) or _pair(dataset[0])[1] is None:
        return None
    for name in ("targets", "labels"):  # Where they are listed, no picture need be loaded.
        listed: Any = getattr(dataset, name, None)
        if hasattr(listed, "__len__") and len(listed) == len(dataset) and np.ndim(listed) == 1:
            labels = np.asarray(listed).tolist()
            if all(labels[row] == _pair(dataset[row])[1] for row in _spread(len(dataset))):
                return labels
    return [_pair(dataset[row])[1] for row in range(len(dataset))]


def _spread(rows: int) -> list[int]:
    return np.linspace(0, rows - 1, _TRIALS).astype(int).tolist() if rows else []


def _unchanged(*values: Any, **named: Any) -> Any:
    """Stand in for a transform, whether it is called as torchvision's or Albumentations' are."""
    return named or (values[0] if len(values) == 1 else values)


def _stripped(dataset: Any, blank: Any, depth: int = 0) -> Any:
    """Return a shallow copy with `blank` for each transform, in the data sets that it wraps too."""
    if not hasattr(dataset, "__dict__") or depth > 8:
        return dataset
    plain = copy.copy(dataset)
    for name, value in vars(dataset).items():
        if name.lstrip("_") in _TRANSFORMS and callable(value):
            setattr(plain, name, blank)
        elif name == "datasets" and isinstance(value, list):
            setattr(plain, name, [_stripped(part, blank, depth + 1) for part in value])
        elif any(kind.__name__ == "Dataset" for kind in type(value).__mro__) or name == "dataset":
            setattr(plain, name, _stripped(value, blank, depth + 1))
    return plain


def _without_randomness(dataset: Any, name: str) -> Any:
    for plain in (_stripped(dataset, None), _stripped(dataset, _unchanged), dataset):
        try:
            pairs = ([_pair(plain[row])[0] for _ in range(2)] for row in _spread(len(plain)))
            if all(np.array_equal(np.asarray(one), np.asarray(two)) for one, two in pairs):
                return plain
        except Exception as error:  # Its own code may need the transform that was taken away.
            if plain is dataset:
                raise InputError(f"cannot read an item of {name}: {error}") from error
    raise InputError(
        f"{name} gives another picture each time an item is read. "
        "Audit it without its random augmentation"
    )
