"""Default encoders, with an offline hub cache that holds tiny models under the real names."""

import shutil

import pytest
import timm
import transformers

COMMIT = "1" * 40
DINOS = "-k", "test_probe and dino and safe_vs_unsafe"


@pytest.fixture
def hub(project):
    project.cache = project.folder / "cache"

    def snapshot(repo):
        folder = project.folder / "hub" / f"models--{repo.replace('/', '--')}"
        (folder / "refs").mkdir(parents=True)
        (folder / "refs" / "main").write_text(COMMIT)
        return folder / "snapshots" / COMMIT

    return snapshot, {"HF_HUB_CACHE": str(project.folder / "hub")}


def tiny_dino():
    config = transformers.Dinov2Config(hidden_size=24, num_hidden_layers=1, num_attention_heads=2)
    return transformers.Dinov2Model(config)


def statuses(project):
    return {key[1]: record["status"] for key, record in project.records("probe").items()}


def test_the_next_that_loads_runs_under_its_own_name_and_then_from_the_cache(project, hub):
    snapshot, environment = hub
    tiny_dino().save_pretrained(snapshot("facebook/dinov2-small"))
    output = project.run(*DINOS, **environment)
    assert statuses(project) == {
        "dinov3": "not_run",
        "dinov3-timm": "not_run",
        "dinov2-small": "ok",
    }
    assert "dinov3: facebook/dinov3-vitb16-pretrain-lvd1689m is not downloaded" in output

    first = project.reports()
    shutil.rmtree(project.folder / "hub")
    shutil.rmtree(project.folder / "reports")
    output = project.run(*DINOS, PYTHONPROFILEIMPORTTIME="1", **environment)
    assert project.reports() == first
    assert " numpy\n" in output
    assert " torch\n" not in output


def test_a_fallback_that_is_not_needed_is_no_row_and_other_weights_fail_the_papers_cells(
    project, hub
):
    snapshot, environment = hub
    tiny_dino().save_pretrained(snapshot("facebook/dinov3-vitb16-pretrain-lvd1689m"))
    selection = "(test_probe and dino and safe_vs_unsafe) or (published_geometry and dinov3)"
    output = project.run("-k", selection, "--probe-engine=stock", status=1, **environment)
    assert statuses(project) == {"dinov3": "ok"}
    assert "where the paper has 3.805" in output


def test_reports_come_before_finetuning_and_its_rows_take_the_bases_name(project, hub):
    snapshot, environment = hub
    small = {"layers": [1, 1, 1, 1], "channels": [4, 4, 4, 4], "base_width": 64, "stem_width": 4}
    model = timm.create_model("resnet50.a1_in1k", **small)
    folder = snapshot("timm/resnet50.a1_in1k")
    timm.models._hub.save_for_hf(model, folder, model_args=small, safe_serialization=True)
    project.write(
        "watch.py",
        "import os\ndef pytest_runtest_setup(item):\n"
        "    if item.get_closest_marker('finetune'):\n"
        "        assert os.path.exists('reports/tables/table-4.md')\n",
    )
    selection = "(test_probe and pixels) or (a1-finetuned and (training or repeats or test_probe))"
    arguments = "-p", "watch", "-k", selection, "--probe-finetuned-epochs=1", "--probe-engine=stock"
    project.run(*arguments, **environment)

    records, name = project.records(), "resnet50-a1-finetuned"
    training = records["training", name, None, None]["metrics"]
    assert (training["epochs"], training["train_rows"], training["validation_rows"]) == (
        1,
        478,
        120,
    )
    assert records["probe", name, "safe_vs_near", "layouts"]["metrics"]["leaked_rows"] == 0
    assert records["variance", name, "near_vs_unsafe", "episodes"]["metrics"]["leaked_rows"] > 0
    assert "contaminated" in (project.folder / "reports/tables/repeats.md").read_text()
