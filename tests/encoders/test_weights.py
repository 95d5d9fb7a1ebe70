"""Finding weights, against a stand-in for the hub and for torchvision's host on loopback."""

import hashlib
import os
import shutil
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import constants

from probeaudit.encoders import weights
from probeaudit.encoders.catalogue import BUILT_IN
from probeaudit.encoders.specs import Encoder
from probeaudit.support.errors import ProbeauditError
from probeaudit.support.outcomes import Unavailable


@pytest.fixture
def host(monkeypatch, tmp_path):
    host = SimpleNamespace(status=200, headers={}, body=b"")

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(host.status)
            for header in {**host.headers, "Content-Length": len(host.body)}.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(host.body)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        host.url, host.stop = f"http://127.0.0.1:{server.server_port}", server.server_close
        template = host.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        yield host
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "code", "advice"),
    [
        (401, "GatedRepo", "is gated. Ask for access"),
        (404, "RepoNotFound", "Check the spelling"),
        (404, "RevisionNotFound", "no such revision"),
        (403, "", r"refused \(HTTP 403\)"),
    ],
)
def test_each_refusal_gets_its_own_advice(host, cache, status, code, advice):
    host.status, host.headers = status, {"X-Error-Code": code}
    with pytest.raises(Unavailable, match=advice):
        weights.find_weights(BUILT_IN["dinov3"], cache)


def test_being_offline_is_not_taken_for_a_missing_token(host, cache, monkeypatch):
    host.stop()
    with pytest.raises(Unavailable, match="cannot be reached"):
        weights.find_weights(BUILT_IN["dinov3"], cache)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(Unavailable, match="HF_HUB_OFFLINE is set"):
        weights.find_weights(BUILT_IN["dinov3"], cache)


def test_a_new_commit_is_a_new_identity_and_the_last_one_serves_offline(host, cache):
    for commit in ("a" * 40, "b" * 40):
        host.headers = {"X-Repo-Commit": commit, "ETag": "1"}
        assert weights.find_weights(BUILT_IN["dinov3"], cache).identity == commit
    host.status = 503
    remembered = weights.find_weights(BUILT_IN["dinov3"], cache)
    assert remembered.identity == "b" * 40
    with pytest.raises(Unavailable, match="HTTP 503"):
        remembered.fetch()


def test_torchvisions_download_is_checked_and_lands_where_torch_looks(host, tmp_path, monkeypatch):
    import torch

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    name = f"net-{hashlib.sha256(b'weights').hexdigest()[:8]}.pth"
    file = weights._torch_home() / "hub" / "checkpoints" / name
    assert str(file.parents[1]) == torch.hub.get_dir()
    for host.status, host.body in ((403, b""), (200, b"weigh")):
        with pytest.raises(Unavailable, match="cannot be downloaded"):
            weights._download(f"{host.url}/{name}", file)
        assert not file.exists()
    host.body = b"weights"
    weights._download(f"{host.url}/{name}", file)
    assert file.read_bytes() == b"weights"


@pytest.mark.parametrize("kind", ["timm", "torchvision"])
def test_a_mistyped_model_gets_the_nearest_name(cache, kind):
    with pytest.raises(ProbeauditError, match="Did you mean 'resnet50"):
        weights.find_weights(
            Encoder("x", kind, "resnet50.a1_in1" if kind == "timm" else "resnt50"), cache
        )


def test_a_checkpoint_overwritten_in_place_gets_new_vectors(save_vit, embedder, frames, tmp_path):
    save_vit(0)
    before, stamp = embedder("hf:vit", "stock")(frames), (tmp_path / "vit/model.safetensors").stat()
    save_vit(1)
    os.utime(tmp_path / "vit/model.safetensors", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert not np.allclose(embedder("hf:vit", "stock")(frames), before)


def test_every_setting_has_its_own_vectors_and_a_name_or_a_move_has_not(
    save_vit, embedder, frames, tmp_path
):
    save_vit()
    specs = ["hf:vit", "hf:vit,pooling=mean", "hf:vit,size=64"]
    specs += [f"torchvision:resnet18,size=32,seed={seed}" for seed in (0, 1)]
    assert len({embedder(spec, "stock")(frames).tobytes() for spec in specs}) == len(specs)
    shutil.copytree(tmp_path / "vit", tmp_path / "moved")
    assert embedder("hf:moved,name=other").model.identity == embedder("hf:vit").model.identity
