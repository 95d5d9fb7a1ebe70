"""The built-in encoders, and the choice of encoders for a run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from probeaudit.encoders.specs import Encoder, from_object, from_source, split_spec, with_options
from probeaudit.support.errors import ProbeauditError, unknown_name

MAJORITY, POSITION = "majority", "position"


def _fallback_chain(*candidates: Encoder) -> tuple[Encoder, ...]:
    """Mark each candidate as the fallback for those before it."""
    names = tuple(candidate.name for candidate in candidates)
    return tuple(replace(each, stands_in_for=names[:at]) for at, each in enumerate(candidates))


_DINO: dict[str, Any] = {"pooling": "cls", "size": 224}
_RESNET: dict[str, Any] = {"size": 224, "resize": 232}

DINOS = _fallback_chain(
    Encoder("dinov3", "hf", "facebook/dinov3-vitb16-pretrain-lvd1689m", **_DINO),
    Encoder("dinov3-timm", "timm", "timm/vit_base_patch16_dinov3.lvd1689m", **_DINO),
    Encoder("dinov2-small", "hf", "facebook/dinov2-small", **_DINO),
)
RESNETS = _fallback_chain(
    Encoder("resnet50", "torchvision", "resnet50", **_RESNET),
    Encoder("resnet50-tv2", "timm", "timm/resnet50.tv2_in1k", **_RESNET),
    Encoder("resnet50-a1", "timm", "timm/resnet50.a1_in1k", **_RESNET),
)
FINETUNED, CONTAMINATED = (
    _fallback_chain(*(replace(r, name=f"{r.name}-{rows}", finetuning=rows) for r in RESNETS))
    for rows in ("finetuned", "contaminated")
)
SUPERVISED_VIT = Encoder("vit-b16", "hf", "google/vit-base-patch16-224", pooling="cls", size=224)
PIXELS = Encoder("pixels", "control", "pixels")
RANDOM_RESNET = Encoder("random-resnet50", "torchvision", "resnet50", seed=0, **_RESNET)
RANDOM_LOCAL = Encoder("random-local", "control", "random-local")

CONTROLS = (PIXELS, RANDOM_RESNET, RANDOM_LOCAL)
BASELINES = (*(control.name for control in CONTROLS), POSITION, MAJORITY)
DEFAULTS = (*DINOS, SUPERVISED_VIT, *RESNETS, *FINETUNED, *CONTAMINATED)
ON_REQUEST = (
    Encoder("dinov2-base", "hf", "facebook/dinov2-base", **_DINO),
    Encoder("vit-mae-base", "hf", "facebook/vit-mae-base", pooling="cls", size=224),
    Encoder("dino-resnet50", "hf", "facebook/dino-resnet-50", **_RESNET),
)
BUILT_IN = {encoder.name: encoder for encoder in (*DEFAULTS, *ON_REQUEST, *CONTROLS)}
# Published figures, fallbacks and verdicts go by these names.
RESERVED = (*(encoder.name for encoder in DEFAULTS), *BASELINES)
ALL_DEFAULTS = "defaults"


def choose(
    specs: Sequence[Any] | Mapping[str, Any], root: Path, defaults: Sequence[Encoder] = DEFAULTS
) -> tuple[Encoder, ...]:
    """Return the controls, then the encoders that `specs` name, or else the defaults.

    A spec is text, a callable, a torch module, or a table with one of these as its `source`.
    `specs` is a list of them, or a dict from each row's name to its spec.
    """
    if isinstance(specs, Mapping):
        tables = [_named(name, _table(spec)) for name, spec in specs.items()]
    else:
        listed = [specs] if isinstance(specs, str) or callable(specs) else specs
        tables = [_table(spec) for spec in listed]
    named = _encoders([table for table in tables if table != {"source": ALL_DEFAULTS}], root)
    if not tables or len(named) < len(tables):
        named[:0] = [each for each in defaults if replace(each, stands_in_for=()) not in named]
    chosen: dict[str, Encoder] = {}
    for encoder in (*CONTROLS, *named):
        if chosen.setdefault(encoder.name, encoder) != encoder:
            raise ProbeauditError(f"two encoders are called {encoder.name!r}; give one a name=")
    return tuple(_matched(encoder, list(chosen.values())) for encoder in chosen.values())


def _table(spec: Any) -> dict[str, Any]:
    if isinstance(spec, str):
        return split_spec(spec)
    table = {"source": spec} if callable(spec) else spec
    source = table.get("source") if isinstance(table, Mapping) else None
    if not (isinstance(source, str) or callable(source)):
        raise ProbeauditError(
            f"an encoder is a spec, a callable, or a table with a source, not {spec!r:.80}"
        )
    return dict(table)


def _named(name: str, table: dict[str, Any]) -> dict[str, Any]:
    # `{"vit-b16": "vit-b16"}` renames nothing, so it may use a reserved name.
    return table if table == {"source": name} else table | {"name": name}


def _encoders(tables: list[dict[str, Any]], root: Path) -> list[Encoder]:
    """Build each table's encoder. `NAME,untrained=SEED` may name another of them."""

    def refers_to_a_row(table: dict[str, Any]) -> bool:
        source = table["source"]
        plain_name = isinstance(source, str) and ":" not in source
        return "untrained" in table and plain_name and source not in BUILT_IN

    first = {at: _encoder(t, root, {}) for at, t in enumerate(tables) if not refers_to_a_row(t)}
    rows = {encoder.name: encoder for encoder in first.values()}
    return [first.get(at) or _encoder(table, root, rows) for at, table in enumerate(tables)]


def _encoder(table: Mapping[str, Any], root: Path, rows: Mapping[str, Encoder]) -> Encoder:
    options = dict(table)
    source, known = options.pop("source"), {**rows, **BUILT_IN}
    if callable(source):
        base = from_object(source)
    elif ":" in source:
        base = from_source(source, root)
    elif source in known:
        base = replace(known[source], stands_in_for=())
    else:
        message = unknown_name("encoder", source, [*known, ALL_DEFAULTS])
        if "/" in source:
            message += f" For a model on the hub or in a folder, write hf:{source}."
        raise ProbeauditError(message)
    encoder = with_options(base, options, root)
    if encoder.name in RESERVED and (encoder.name != source or "name" in options):
        raise ProbeauditError(f"{encoder.name!r} is a built-in row's name; choose another")
    return encoder


def _matched(encoder: Encoder, run: Sequence[Encoder]) -> Encoder:
    """Point an untrained twin at the row with its architecture, whatever that row is called."""
    if not encoder.control_for:
        return encoder
    trained = replace(encoder, seed=None)
    twins = [
        other.name
        for other in run
        if (other.target, other.definition) == (trained.target, trained.definition)
    ]
    if twins and encoder.control_for not in (other.name for other in run):
        return replace(encoder, control_for=twins[0])
    return encoder
