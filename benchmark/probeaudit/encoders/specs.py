"""What an encoder is, and how users spell one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from probeaudit.support.digests import IF_SET
from probeaudit.support.errors import ProbeauditError, unknown_name

NETWORK_KINDS = ("hf", "timm", "torchvision")
POOLINGS = ("cls", "mean", "pooler")
OPTIONS = ("name", "pooling", "size", "revision", "seed", "stage", "grid")
RANGES = {"size": range(8, 2049), "seed": range(2**63), "stage": range(1, 201), "grid": range(1, 9)}
NAME_LIMIT = 100
DEFINING = (
    *("kind", "target", "revision", "seed", "finetuning"),
    *("size", "resize", "pooling", "stage", "grid"),
)


@dataclass(frozen=True)
class Encoder:
    name: str
    kind: str
    """One of `NETWORK_KINDS`, or `callable`."""
    target: str
    """A hub id, a model's name, an absolute folder, or `package.module:callable`."""
    pooling: str | None = None
    size: int | None = None
    revision: str | None = None
    seed: int | None = None
    """Random weights from this seed, in place of pretrained ones."""
    resize: int | None = None
    """Scale to this side and crop the centre, as the paper does for its ResNet."""
    finetuning: str | None = None
    """`finetuned` or `contaminated`: the rows that the network is trained on first."""
    stands_in_for: tuple[str, ...] = ()
    """Defaults that are preferred to this one, best first."""
    stage: int | None = field(default=None, metadata=IF_SET)
    """Read the output of this stage or block, counted from 1, in place of the last."""
    grid: int | None = field(default=None, metadata=IF_SET)
    """Keep the mean of each cell of a grid with this side, in place of one mean."""

    @property
    def wanted_pooling(self) -> str | None:
        return "mean" if self.stage or self.grid else self.pooling

    @property
    def definition(self) -> dict[str, Any]:
        """The settings that can change a vector. Those left unset, names and places are omitted."""
        settings = {key: getattr(self, key) for key in DEFINING}
        if self.folder:
            del settings["target"]
        return {key: value for key, value in settings.items() if value is not None}

    @property
    def folder(self) -> Path | None:
        return Path(self.target) if Path(self.target).is_absolute() else None

    @property
    def source(self) -> str:
        """As a user would spell it. Reports get shared, so a folder shows only its own name."""
        target = self.folder.name if self.folder else self.target
        return target if self.kind == "callable" else f"{self.kind}:{target}"


def split_spec(text: str) -> dict[str, Any]:
    """`SOURCE,option=value,...` as the table that says the same in pyproject.toml."""
    source, *options = re.split(r",\s*(?=\w+=)", text.strip())
    table: dict[str, Any] = {"source": source}
    for key, value in (option.split("=", 1) for option in options):
        table[key] = int(value) if key in RANGES and value.isdecimal() else value
    return table


def custom_encoder(table: Mapping[str, Any], root: Path) -> Encoder:
    """The encoder that `table` describes. Folders are relative to `root`."""
    options = dict(table)
    source = options.pop("source")
    kind, _, target = source.partition(":")
    if kind not in NETWORK_KINDS:
        if not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", source):
            kinds = [f"{name}:" for name in NETWORK_KINDS]
            raise ProbeauditError(
                f"{source!r} is not of the form package.module:callable, and has an "
                + unknown_name("prefix", f"{kind}:", kinds)
            )
        kind, target = "callable", source
    elif not target:
        raise ProbeauditError(f"{source!r} names no model")
    elif kind != "torchvision":
        target = _folder_or_id(target, root)
    stem = target.replace(":", ".") if kind == "callable" else f"{kind}-{Path(target).name}"
    return with_options(Encoder(stem, kind, target), options)


def with_options(encoder: Encoder, options: Mapping[str, Any]) -> Encoder:
    """`encoder` as `options` change it, under a name that says how."""
    _check_options(encoder.source, encoder.kind, options)
    suffixes = [f"{key}-{options[key]}" for key in OPTIONS if key in options]
    changes: dict[str, Any] = {"name": "-".join([encoder.name, *suffixes])}
    if "size" in options:  # the paper's crop belongs to the paper's size
        changes["resize"] = None
    return replace(encoder, **changes | dict(options))


def _folder_or_id(target: str, root: Path) -> str:
    folder = root / Path(target).expanduser()
    if folder.is_dir():
        return str(folder.resolve())
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", target) or folder.exists():
        raise ProbeauditError(f"{target!r} is neither a checkpoint's folder nor a model's id")
    return target


def _check_options(source: str, kind: str, options: Mapping[str, Any]) -> None:
    def refuse(cause: str) -> None:
        raise ProbeauditError(f"encoder {source!r}: {cause}")

    for key, value in options.items():
        if key not in OPTIONS:
            refuse(unknown_name("option", key, OPTIONS))
        if type(value) is not (int if key in RANGES else str) or value == "":
            refuse(f"{key} must be {'a whole number' if key in RANGES else 'text'}")
        if key in RANGES and value not in RANGES[key]:
            refuse(f"{key} must be from {RANGES[key][0]} to {RANGES[key][-1]}")
    spatial = "stage" in options or "grid" in options
    if (spatial or "pooling" in options) and kind == "callable":
        refuse("a callable does its own pooling")
    if spatial and options.get("pooling", "mean") != "mean":
        refuse("a stage or a grid is pooled by its mean")
    if options.get("pooling", POOLINGS[0]) not in POOLINGS:
        refuse(unknown_name("pooling", options["pooling"], POOLINGS))
    if "seed" in options and kind != "torchvision":
        refuse("only a torchvision model can take random weights from a seed")
    if len(name := options.get("name", "")) > NAME_LIMIT or not name.isprintable():
        refuse(f"a name is one line of at most {NAME_LIMIT} characters")
