"""Choosing a device, with stand-ins for the cards."""

import pytest
import torch

from probeaudit.encoders.hardware import Hardware
from probeaudit.encoders.networks import devices
from probeaudit.encoders.networks.network import pool
from probeaudit.encoders.networks.training import memory_format
from probeaudit.encoders.validation import relative_error
from probeaudit.support.errors import ProbeauditError


@pytest.fixture
def machine(monkeypatch):
    def set_up(cards=0, mps=False, broken=()):
        def operate(device):
            if device.type in broken:
                raise RuntimeError("MPS backend out of memory (MPS allocated: 0 bytes)")

        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(cards))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: cards)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (9, 0))
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
        monkeypatch.setattr(devices, "_small_operation", operate)

    return set_up


@pytest.mark.parametrize(("cards", "mps", "best"), [(1, 1, "cuda"), (0, 1, "mps"), (0, 0, "cpu")])
def test_the_best_device_present_is_chosen(machine, cards, mps, best):
    machine(cards, mps)
    assert devices.inspect_device("auto")["device"] == best
    with pytest.raises(ProbeauditError, match="'cuda:1' is not present"):
        devices.inspect_device("cuda:1")


def test_a_device_that_is_reported_and_does_not_work_is_passed_over(machine, cache):
    machine(mps=True, broken=["mps"])
    assert Hardware().chosen_device(cache)["device"] == "cpu"
    with pytest.raises(ProbeauditError, match=r"'mps' does not work \(MPS backend out of memory"):
        Hardware("mps").chosen_device(cache)


def test_workers_share_out_the_cards_unless_one_is_named(machine, monkeypatch):
    machine(cards=2)
    placed = []
    for worker in range(3):
        monkeypatch.setenv("PYTEST_XDIST_WORKER", f"gw{worker}")
        placed.append(Hardware().placement("cuda"))
        assert Hardware("cuda:1").placement("cuda") == "cuda:1"
        assert Hardware().placement("cpu") == "cpu"
    assert placed == ["cuda:0", "cuda:1", "cuda:0"]
    monkeypatch.delenv("PYTEST_XDIST_WORKER")
    assert Hardware().placement("cuda") == "cuda"


def test_on_mps_a_grid_is_pooled_on_the_cpu_and_training_keeps_channels_first():
    cells = torch.arange(49.0).reshape(1, 1, 7, 7)

    class OnMps:
        ndim, device = 4, torch.device("mps")

        def cpu(self):
            return cells

    assert pool(OnMps(), "mean", 0, grid=3)[0, 0] == cells[..., :3, :3].mean()
    assert memory_format(torch.device("mps")) == torch.contiguous_format
    assert memory_format(torch.device("cpu")) == torch.channels_last


@pytest.mark.skipif(devices.inspect_device("auto")["device"] == "cpu", reason="needs a GPU")
def test_a_gpu_gives_the_cpus_vectors(embedder, frames):
    on_gpu, on_cpu = (embedder("torchvision:resnet18,seed=0", "stock", d) for d in ("auto", "cpu"))
    assert relative_error(on_gpu(frames), on_cpu(frames)) < 1e-4
