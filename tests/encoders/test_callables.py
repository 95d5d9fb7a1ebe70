import importlib
import sys

import numpy as np
import pytest

from probeaudit.support.errors import ProbeauditError

FLAT = "frames[:, 16::32, 16::32].reshape(len(frames), -1) * 1.0"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a module of the user's, and forgets them all as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        for module in [name for name in sys.modules if name.startswith("user_")]:
            del sys.modules[module]
        importlib.invalidate_caches()

    return write


def returning(expression, head=""):
    return (
        f"import numpy as np\n{head}\ndef embed(frames):\n    x = {FLAT}\n    return {expression}\n"
    )


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("x * np.nan", "not finite"),
        ("x * 1e300", "not finite"),
        ("x[:, 0]", "wrong shape"),
        ("x[1:]", "wrong shape"),
        ("frames", "wrong shape"),
        ("x[:, :0]", "wrong shape"),
        ("[row[: n + 1] for n, row in enumerate(x)]", "wrong shape"),
        ("None", "real numbers"),
        ("{'vectors': x}", "real numbers"),
        ("x * 0 + 1", "is constant"),
        ("x + np.random.rand(*x.shape)", "changes between calls"),
        ("x - x.mean(axis=0)", "changes with the rest of its batch"),
        ("1 / 0", r"raised ZeroDivisionError.*user_encoder.py, line 5"),
        ("x if len(x) <= 12 else x * np.inf", "not finite"),
        ("x if len(x) <= 12 else x[:, 1:]", "wrong shape"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_bad_output_is_refused_and_not_cached(write, embedder, cache, study, expression, cause):
    write("user_encoder.py", returning(expression))
    with pytest.raises(ProbeauditError, match=cause):
        embedder("user_encoder:embed")(study.frames(study.fold("layouts").train))
    assert not cache.files("vectors")


@pytest.mark.parametrize("target", ["user_absent:embed", "user_encoder:absent", "user_encoder:np"])
def test_a_target_that_is_no_function_is_named(write, embedder, target):
    write("user_encoder.py", returning("x"))
    with pytest.raises(ProbeauditError, match=target):
        embedder(target)


def test_it_gets_uint8_frames_that_it_may_alter_and_may_return_a_tensor(write, embedder, frames):
    body = (
        "    assert frames.dtype == 'uint8' and frames.shape[1:] == (56, 56, 3)\n    frames //= 2\n"
    )
    tensor = "torch.tensor(frames).flatten(1).bfloat16().requires_grad_()"
    write("user_encoder.py", f"import torch\ndef embed(frames):\n{body}    return {tensor}\n")
    assert embedder("user_encoder:embed,size=56")(frames).shape == (12, 56 * 56 * 3)


@pytest.mark.parametrize(
    ("edited", "head"),
    [
        ("user_helper.py", "from user_helper import LIMIT"),
        ("user_package/inner.py", "from user_package import LIMIT"),
    ],
)
def test_an_edit_that_the_specimens_do_not_show_still_gets_new_vectors(
    write, embedder, study, edited, head
):
    write("user_package/__init__.py", "from .inner import LIMIT")
    write("user_encoder.py", returning("x + (LIMIT if len(x) > 12 else 0)", head))
    frames, vectors = study.frames(study.fold("layouts").train), []
    for limit in (1, 2):
        write(edited, f"LIMIT = {limit}")
        vectors.append(embedder("user_encoder:embed")(frames))
    assert (vectors[1] - vectors[0]).max() == 1


def test_weights_that_it_reads_from_anywhere_get_new_vectors(write, embedder, frames, tmp_path):
    write("user_encoder.py", returning(f"x * np.load({str(tmp_path / 'w.npy')!r})"))
    vectors = []
    for weight in (1, 2):
        np.save(tmp_path / "w.npy", weight)
        vectors.append(embedder("user_encoder:embed")(frames))
    np.testing.assert_array_equal(vectors[1], vectors[0] * 2)
