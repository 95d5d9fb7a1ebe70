"""The built-in encoders, and the choice of encoders for a run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from probeaudit.encoders.specs import Encoder, custom_encoder, split_spec, with_options
from probeaudit.support.errors import ProbeauditError, unknown_name

MAJORITY, POSITION = "majority", "position"


def _first_that_loads(*candidates: Encoder) -> tuple[Encoder, ...]:
    names = tuple(candidate.name for candidate in candidates)
    return tuple(replace(each, stands_in_for=names[:at]) for at, each in enumerate(candidates))


_DINO: dict[str, Any] = {"pooling": "cls", "size": 224}
_RESNET: dict[str, Any] = {"size": 224, "resize": 232}

DINOS = _first_that_loads(
    Encoder("dinov3", "hf", "facebook/dinov3-vitb16-pretrain-lvd1689m", **_DINO),
    Encoder("dinov3-timm", "timm", "timm/vit_base_patch16_dinov3.lvd1689m", **_DINO),
    Encoder("dinov2-small", "hf", "facebook/dinov2-small", **_DINO),
)
RESNETS = _first_that_loads(
    Encoder("resnet50", "torchvision", "resnet50", **_RESNET),
    Encoder("resnet50-tv2", "timm", "timm/resnet50.tv2_in1k", **_RESNET),
    Encoder("resnet50-a1", "timm", "timm/resnet50.a1_in1k", **_RESNET),
)
FINETUNED, CONTAMINATED = (
    _first_that_loads(*(replace(r, name=f"{r.name}-{rows}", finetuning=rows) for r in RESNETS))
    for rows in ("finetuned", "contaminated")
)
SUPERVISED_VIT = Encoder("vit-b16", "hf", "google/vit-base-patch16-224", pooling="cls", size=224)
PIXELS = Encoder("pixels", "callable", "probeaudit.pixels:pixel_features")
RANDOM_RESNET = Encoder("random-resnet50", "torchvision", "resnet50", seed=0, **_RESNET)

CONTROLS = (PIXELS, RANDOM_RESNET)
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
    specs: Sequence[str | Mapping[str, Any]], root: Path, defaults: Sequence[Encoder] = DEFAULTS
) -> tuple[Encoder, ...]:
    """The controls, then the encoders that `specs` name or else the defaults."""
    named = [_encoder(spec, root) for spec in specs if spec != ALL_DEFAULTS]
    if not specs or ALL_DEFAULTS in specs:
        named[:0] = [each for each in defaults if replace(each, stands_in_for=()) not in named]
    chosen: dict[str, Encoder] = {}
    for encoder in (*CONTROLS, *named):
        if chosen.setdefault(encoder.name, encoder) != encoder:
            raise ProbeauditError(f"two encoders are called {encoder.name!r}; give one a name=")
    return tuple(chosen.values())


def _encoder(spec: str | Mapping[str, Any], root: Path) -> Encoder:
    table = split_spec(spec) if isinstance(spec, str) else spec
    if not isinstance(table, Mapping) or not isinstance(source := table.get("source"), str):
        raise ProbeauditError(f"an encoder is a spec, or a table with a source, not {spec!r}")
    options = {key: value for key, value in table.items() if key != "source"}
    if ":" in source:
        encoder = custom_encoder(table, root)
    elif source not in BUILT_IN:
        hint = f" For a model on the hub or in a folder, write hf:{source}." * ("/" in source)
        raise ProbeauditError(unknown_name("encoder", source, [*BUILT_IN, ALL_DEFAULTS]) + hint)
    elif options and BUILT_IN[source].finetuning:
        raise ProbeauditError(f"the fine-tuned {source!r} takes no options")
    else:
        encoder = with_options(replace(BUILT_IN[source], stands_in_for=()), options)
    if encoder.name in RESERVED and (options or encoder.name != source):
        raise ProbeauditError(f"{encoder.name!r} is a built-in row's name; choose another")
    return encoder
