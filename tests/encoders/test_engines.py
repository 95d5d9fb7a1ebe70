import sys

import numpy as np
import pytest
import torch

from probeaudit.encoders.networks import devices, engines
from probeaudit.encoders.networks.feed import Feed
from probeaudit.encoders.networks.network import Network, Readout
from probeaudit.encoders.vetting import relative_error
from probeaudit.support.errors import ProbeauditError


def network(read):
    module = Readout(torch.nn.Identity(), lambda _, batch: read(batch.flatten(1)))
    return Network(module, Feed(16, (0, 0, 0), (1, 1, 1)), "pooler")


def tuned(network, frames):
    return engines.tuned_if_faithful(network, frames, engines.Stock(network, "cpu")(frames), 2)


def test_the_tuned_engine_runs_with_telemetry_off(frames):
    assert tuned(network(torch.tanh), frames)
    assert sys.modules["openvino_telemetry"] is None
    assert sys.modules["openvino.tools.ovc.telemetry_utils"].tm.__name__.endswith("telemetry_stub")


def test_a_network_that_cannot_be_converted_or_is_converted_wrongly_is_left_to_pytorch(frames):
    assert tuned(network(torch.special.bessel_j0), frames) is None
    assert tuned(network(lambda x: x + torch.from_numpy(x.numpy() ** 2)), frames) is None


def test_a_network_that_branches_on_its_input_is_left_to_pytorch(frames):
    assert tuned(network(lambda x: x * 2 if x.sum() > 1e6 else x), frames) is None


@pytest.mark.parametrize("engine", ["tuned", "stock"])
def test_a_vector_does_not_depend_on_its_batch(save_vit, embedder, frames, engine):
    save_vit()
    embed = embedder("hf:vit", engine).model.load().embed
    np.testing.assert_array_equal(embed(frames[5:8]), embed(frames)[5:8])


def test_a_batch_that_does_not_fit_is_retried_smaller(frames):
    def fits(limit):
        def read(batch):
            if len(batch) > limit:
                raise torch.OutOfMemoryError("CUDA out of memory")
            return batch

        return engines.Stock(network(read), "cpu")

    np.testing.assert_array_equal(fits(1)(frames), fits(99)(frames))
    with pytest.raises(torch.OutOfMemoryError):
        fits(0)(frames)


def test_tf32_is_off_while_a_network_runs_and_restored_after(frames):
    seen, convolutions = [], torch.backends.cudnn.conv
    spy = network(lambda x: seen.append(convolutions.fp32_precision) or x)
    engines.Stock(spy, "cpu")(frames[:1])
    assert (seen, convolutions.fp32_precision) == (["ieee"], "tf32")


@pytest.mark.parametrize(("cuda", "mps", "best"), [(1, 1, "cuda"), (0, 1, "mps"), (0, 0, "cpu")])
def test_the_best_device_present_is_chosen(monkeypatch, cuda, mps, best):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(cuda))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (9, 0))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: bool(mps))
    assert devices.inspect_device("auto")["device"] == best
    with pytest.raises(ProbeauditError, match="'cuda:1' is not present"):
        devices.inspect_device("cuda:1")


@pytest.mark.skipif(devices.inspect_device("auto")["device"] == "cpu", reason="needs a GPU")
def test_a_gpu_gives_the_cpus_vectors(embedder, frames):
    on_gpu, on_cpu = (embedder("torchvision:resnet18,seed=0", "stock", d) for d in ("auto", "cpu"))
    assert relative_error(on_gpu(frames), on_cpu(frames)) < 1e-4
