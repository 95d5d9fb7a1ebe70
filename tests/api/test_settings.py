import numpy as np
import pytest

from probeaudit.api.settings import load_settings
from probeaudit.cli import main
from probeaudit.encoders.catalogue import BUILT_IN
from probeaudit.support.cache import write_arrays
from probeaudit.support.errors import ProbeauditError


def configured(folder, text, **options):
    (folder / "pyproject.toml").write_text(f"[tool.probeaudit]\n{text}")
    return load_settings(folder, options)


def test_a_flag_and_a_table_mean_the_same_encoder(tmp_path):
    table = '{source = "hf:a/b", pooling = "mean", size = 448, revision = "v1", name = "Mine, 2"}'
    flag = "hf:a/b,pooling=mean,size=448,revision=v1,name=Mine, 2"
    *controls, mine = configured(tmp_path, f"encoders = [{table}]").encoders
    assert [control.name for control in controls] == ["pixels", "random-resnet50", "random-local"]
    assert (mine.name, mine.pooling, mine.size, mine.revision) == ("Mine, 2", "mean", 448, "v1")
    assert configured(tmp_path, 'encoders = ["vit-b16"]', encoders=[flag]).encoders[3:] == (mine,)


def test_a_default_name_says_what_ran_and_is_never_a_built_in_one(tmp_path):
    specs = ["torchvision:resnet50", "hf:facebook/dinov2-small,pooling=mean", "pkg.mod:embed"]
    names = [encoder.name for encoder in load_settings(tmp_path, {"encoders": specs}).encoders[3:]]
    assert names == ["torchvision-resnet50", "hf-dinov2-small-pooling-mean", "pkg.mod.embed"]


def test_options_on_a_built_in_show_in_its_name_and_defaults_can_stand_beside_it(tmp_path):
    specs = ["resnet50-a1,stage=2", "defaults", "vit-b16", "hf:a/b,name=dinov2-base"]
    settings = load_settings(tmp_path, {"encoders": specs, "scenarios": ["risk-5", "all"]})
    names = [encoder.name for encoder in settings.named[3:]]
    assert names == ["resnet50-a1-stage-2", "vit-b16", "dinov2-base"]
    assert (settings.named[3].stage, settings.named[3].resize) == (2, 232)
    assert BUILT_IN["dinov3-timm"] in settings.encoders
    assert settings.scenarios[0].labelling.rule.horizon == 5


@pytest.mark.parametrize(
    ("words", "nearest"),
    [
        ("audti a b", "audit"),
        ("audit a b --grup episode", "--group"),
        ("split a --outt b.csv", "--out"),
        ("report --compair=old.json", "--compare"),
        ("export out --probe-scenaro risk", "--probe-scenario"),
        ("cache claer", "clear"),
    ],
)
def test_a_mistyped_word_gets_one_line_with_the_nearest(words, nearest, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(words.split())
    [line] = capsys.readouterr().err.splitlines()
    assert line.endswith(f"Did you mean {nearest!r}?")


def test_paths_count_from_where_they_were_written(tmp_path):
    (inside := tmp_path / "inside").mkdir()
    (tmp_path / "model").mkdir()
    configured(tmp_path, 'reports = "out"\ncache = "c"\nencoders = ["hf:model"]')
    settings = load_settings(inside, {"cache": "c"})
    assert (settings.reports, settings.cache) == (tmp_path / "out", inside / "c")
    assert settings.encoders[-1].folder == tmp_path / "model"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("encoder = []", "Did you mean 'encoders'"),
        ('encoders = "vit-b16"', "should be a valid list"),
        ('encoders = ["dinov4"]', "Did you mean 'dinov3'"),
        ('encoders = ["facebook/dinov2-base"]', "write hf:facebook/dinov2-base"),
        ('encoders = ["hff:a/b"]', "Did you mean 'hf:'"),
        ('encoders = ["hf:./absent"]', "neither a checkpoint's folder"),
        ('encoders = ["hf:a/b,poolng=cls"]', "Did you mean 'pooling'"),
        ('encoders = ["hf:a/b,pooling=means"]', "Did you mean 'mean'"),
        ('encoders = ["hf:a/b,size=big"]', "size must be a whole number"),
        ('encoders = ["hf:a/b,size=99999"]', "from 8 to 2048"),
        ('encoders = ["hf:a/b,name=dinov3"]', "built-in row's name"),
        ('encoders = ["resnet50-finetuned,stage=2"]', "takes no options"),
        ('encoders = ["vit-b16,pooling=mean,name=vit-b16"]', "built-in row's name"),
        ('encoders = ["vit-b16,stage=2,pooling=cls"]', "pooled by its mean"),
        ('encoders = ["pixels,grid=2"]', "its own pooling"),
        ('encoders = ["vit-b16,grid=99"]', "from 1 to 8"),
        ('encoders = ["resnet50-finetuned"]\nscenarios = ["risk"]', "needs one training set"),
        ('scenarios = ["exhaustiv"]', "Did you mean 'exhaustive'"),
        ('scenarios = ["lavagap-99"]', "from 5 to 32"),
        ('scenarios = ["absent.py"]', "no scenario file"),
        ('claims = [{encoder = "x", above-controls = false}]', "must be true"),
        ('claims = [{encoder = "x", at-least = 1, scenario = "rsik"}]', "Did you mean 'risk'"),
        ('encoders = ["hf:a/b", "hf:c/b"]', "two encoders are called"),
        ('encoders = [{name = "x"}]', "a table with a source"),
        ('scenarios = ["papers"]', "Did you mean 'paper'"),
        ("scenarios = []", "at least 1 item"),
        ("finetuned-epochs = true", "valid integer"),
        ("claims = [{at-least = 1}]", "encoder: field required"),
        ('claims = [{encoder = "x", at-least = "high"}]', "at-least: input should be a valid"),
        ('claims = [{encoder = "x", sees-relation = true, metric = "accuracy"}]', "unknown metric"),
        ('device = "gpu"', "unknown device"),
        (
            "contaminated-epochs = 0",
            "contaminated-epochs: input should be greater than or equal to 1",
        ),
        ('reports = "pyproject.toml"', "is a file"),
        ("encoders = [", "cannot read"),
        ('claims = [{encoder = "x"}]', "give one of"),
        (
            'claims = [{encoder = "x", at-least = 90}]',
            "at-least: input should be less than or equal to 1",
        ),
        ('claims = [{encoder = "x", at-least = 0.9, test-set = "layout"}]', "'layouts'"),
        ('claims = [{encoder = "x", beats-control-by = 0.1}]', "'beats-controls-by'"),
        ('claims = [{encoder = "x", within = 0.1, of = "reports/results.json"}]', "rewrites"),
    ],
)
def test_a_bad_setting_gets_one_line_with_the_cause(tmp_path, text, message):
    with pytest.raises(ProbeauditError, match=message) as raised:
        configured(tmp_path, text)
    assert "\n" not in str(raised.value)


def test_the_encoders_command_lists_every_built_in(capsys):
    assert main(["encoders"]) == 0
    assert set(BUILT_IN) <= set(capsys.readouterr().out.split())


def test_clearing_the_cache_keeps_finetuned_weights_unless_told(tmp_path):
    vectors, weights = (tmp_path / kind / f"{'0' * 32}.npz" for kind in ("vectors", "finetuned"))
    for path in (vectors, weights):
        path.parent.mkdir()
        write_arrays(path, {"values": np.zeros(1)})
    for arguments, left in (([], 2), (["clear"], 1), (["clear", "--finetuned"], 0)):
        assert main(["cache", *arguments, "--probe-cache", str(tmp_path)]) == 0
        assert [vectors.exists(), weights.exists()] == [left > 1, left > 0]


def test_redrawing_a_folder_without_results_is_an_error(tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 2
    assert "cannot read" in capsys.readouterr().err
