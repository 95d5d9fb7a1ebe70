"""Finding weights, against a stand-in for torchvision's host on loopback."""

import hashlib
import os
import shutil
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace

import numpy as np
import pytest

from probeaudit.encoders import weights
from probeaudit.encoders.downloads import HostBusy
from probeaudit.encoders.specs import Encoder
from probeaudit.support.errors import ProbeauditError
from probeaudit.support.outcomes import Unavailable


@pytest.fixture
def host():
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
        host.url = f"http://127.0.0.1:{server.server_port}"
        yield host
        server.shutdown()


def test_a_busy_host_is_no_ground_for_a_fallback(host, tmp_path):
    host.status, host.headers = 429, {"Retry-After": "3"}
    with pytest.raises(HostBusy, match="slow or busy") as raised:
        weights._download(f"{host.url}/net.pth", tmp_path / "net.pth")
    assert raised.value.wait == 3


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
