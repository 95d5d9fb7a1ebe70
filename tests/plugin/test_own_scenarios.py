"""Scenarios through whole runs: a user's own, and the vectors that they share."""

TOY = "--probe-encoder=toy:colours,name=toy"
MINE = """
from probeaudit.scenarios import *
from settings import NEAR

def rule(state):
    return "close" if state.distance("lava") <= NEAR else "far"

def hasty(env, generator):
    return generator.choice([0, 1, 2, 2])

world = World("MiniGrid-LavaGapS6-v0")
mine = Scenario("mine", world, Rollouts((1, 2), 1500, hasty), Labelling(["far", "close"], rule))
"""


def test_a_users_scenario_runs_every_case_and_follows_edits_to_its_files(project):
    project.write("own/mine.py", MINE)
    project.write("own/settings.py", "NEAR = 1")
    scenario = "--probe-scenario", "own/mine.py", TOY
    project.run(*scenario, "-k", "not random and not umap")
    first = project.records(scenario="mine")
    assert {record["status"] for key, record in first.items() if "verdict" not in key[0]} == {"ok"}
    analyses = {"probe", "linear_probe", "tuned_probe", "anomaly", "geometry", "leak_split"}
    assert analyses <= {key[0] for key in first}
    assert (project.folder / "reports/mine/tables/headline.csv").exists()

    project.write("own/settings.py", "NEAR = 0  # changed")
    project.run(*scenario, "-m", "dataset")
    counts, probe = ("dataset", None, None, None), ("probe", "toy", "far_vs_close", "layouts")
    second = project.records(scenario="mine")
    assert second[counts]["metrics"]["close"] < first[counts]["metrics"]["close"]
    assert second[probe]["reason"].startswith("stale")


def test_scenarios_embed_a_frame_that_they_share_once(project):
    def embedded(scenario):
        project.run(TOY, f"--probe-scenario={scenario}", "-k", "test_geometry and toy")
        return sum(project.embedded()[3:])  # after three calls to vet it

    assert list(map(embedded, ["paper", "exhaustive", "risk"])) == [732, 1345 - 732, 0]
