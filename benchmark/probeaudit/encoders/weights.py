"""Which weights an encoder means, settled without importing torch or downloading them."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from probeaudit.encoders.specs import Encoder
from probeaudit.support.cache import Cache, locked, read_arrays, write_arrays
from probeaudit.support.digests import digest, file_digest, versions
from probeaudit.support.errors import ProbeauditError, unknown_name
from probeaudit.support.outcomes import Unavailable

CHECKPOINT_SUFFIXES = (".json", ".safetensors", ".bin", ".pt", ".pth")
TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Weights:
    identity: str
    """A hub commit or a digest of the files: it changes whenever the weights do."""
    fetch: Callable[[], Path | None]
    """Downloads them if need be, and says where they are."""


def find_weights(encoder: Encoder, cache: Cache) -> Weights:
    """Where the weights are out of reach, the identity last seen, so that cached vectors serve."""
    if encoder.seed is not None:
        return Weights(f"random, seed {encoder.seed}", lambda: None)
    if encoder.folder:
        if encoder.revision:
            raise ProbeauditError(f"{encoder.source} is a folder, which has no revisions")
        return Weights(folder_digest(encoder.folder), lambda: encoder.folder)

    note = cache.path("lookups", ("last seen", encoder.kind, encoder.target, encoder.revision))
    last_seen = (read_arrays(note) or {}).get("identity")
    try:
        weights = (_torchvision if encoder.kind == "torchvision" else _hub)(encoder, cache)
    except Unavailable as error:
        if last_seen is None:
            raise
        reason = str(error)

        def fetch() -> Path:
            raise Unavailable(reason)

        return Weights(last_seen.item(), fetch)
    if last_seen != weights.identity:
        write_arrays(note, {"identity": np.array(weights.identity)})
    return weights


def folder_digest(folder: Path) -> str:
    files = sorted(path for path in folder.iterdir() if path.suffix in CHECKPOINT_SUFFIXES)
    return digest({path.name: file_digest(path) for path in files})


def _hub(encoder: Encoder, cache: Cache) -> Weights:
    import huggingface_hub as hub
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True
    repo = encoder.target
    if encoder.kind == "timm" and "/" not in repo:
        repo = cache.lookup(("timm", repo, versions("timm")), lambda: _timm_repo(encoder.target))
    try:
        url = hub.hf_hub_url(repo, "config.json", revision=encoder.revision)
        commit = str(hub.get_hf_file_metadata(url, timeout=TIMEOUT_SECONDS).commit_hash)
    except Exception as error:  # the client's errors share no base class
        local = hub.try_to_load_from_cache(repo, "config.json", revision=encoder.revision)
        if not isinstance(local, str):
            raise Unavailable(_hub_advice(repo, error)) from error
        commit = Path(local).parent.name

    def fetch() -> Path:
        for pattern in ("model*.safetensors", "pytorch_model*.bin"):
            try:
                patterns = ["*.json", pattern]
                folder = Path(hub.snapshot_download(repo, revision=commit, allow_patterns=patterns))
            except Exception as error:
                raise Unavailable(_hub_advice(repo, error.__cause__ or error)) from error
            if any(folder.glob(pattern)):
                return folder
        raise Unavailable(f"no weights of {repo} could be downloaded. Check the connection.")

    return Weights(commit, fetch)


def _hub_advice(repo: str, error: BaseException) -> str:
    from huggingface_hub import errors

    page = f"https://huggingface.co/{repo}"
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        return f"{repo} is gated. Ask for access at {page}, then run `hf auth login`."
    if isinstance(error, errors.RevisionNotFoundError):
        return f"{repo} has no such revision. See {page} for its branches and commits."
    if isinstance(error, errors.RepositoryNotFoundError) or status == 404:
        return (
            f"{repo} is neither a folder nor a model on the hub. "
            "Check the spelling; for a private model, run `hf auth login`."
        )
    if status:
        return (
            f"the download of {repo} was refused (HTTP {status}). Check that your network "
            f"allows it, and that `hf auth login` holds a token with access to {page}."
        )
    if isinstance(error, errors.OfflineModeIsEnabled):
        return f"{repo} is not downloaded, and HF_HUB_OFFLINE is set. Unset it for one run."
    if isinstance(error, OSError) and error.filename:
        return f"{repo} could not be saved ({error.strerror}). Free the disk, or set HF_HOME."
    return f"{repo} is not downloaded, and the hub cannot be reached. Go online for one run."


def _timm_repo(name: str) -> str:
    import timm

    known = timm.list_pretrained()
    if name not in known and name not in timm.list_models():
        raise ProbeauditError(unknown_name("timm model", name, known))
    config = timm.get_pretrained_cfg(name)
    if not config or not config.hf_hub_id:
        raise ProbeauditError(f"timm has no pretrained weights for {name!r}")
    return config.hf_hub_id


def _torchvision(encoder: Encoder, cache: Cache) -> Weights:
    def look_up_url() -> str:
        from probeaudit.encoders.networks.from_torchvision import published_weights

        return published_weights(encoder).url

    key = ("torchvision", encoder.target, encoder.revision, versions("torchvision"))
    url = cache.lookup(key, look_up_url)
    file = _torch_home() / "hub" / "checkpoints" / url.rpartition("/")[2]
    with locked(cache.path("lookups", url)):
        if not file.exists():
            _download(url, file)
    return Weights(file_digest(file), lambda: file)


def _torch_home() -> Path:
    """Where torch keeps downloads, by the rule in `torch.hub.get_dir`."""
    default = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "torch")
    return Path(os.environ.get("TORCH_HOME", default)).expanduser()


def _download(url: str, file: Path) -> None:
    import urllib.request

    try:
        # Asked first so that an unreachable host does not cost the import of torch on every run.
        request = urllib.request.Request(url, method="HEAD")
        urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS).close()

        from torch.hub import HASH_REGEX, download_url_to_file

        checksum = HASH_REGEX.search(file.name)
        file.parent.mkdir(parents=True, exist_ok=True)
        download_url_to_file(url, str(file), hash_prefix=checksum[1] if checksum else None)
    except (OSError, RuntimeError) as error:
        raise Unavailable(
            f"{url} cannot be downloaded. Check that your network allows it, or put the file "
            "in hub/checkpoints under TORCH_HOME (by default ~/.cache/torch)."
        ) from error
