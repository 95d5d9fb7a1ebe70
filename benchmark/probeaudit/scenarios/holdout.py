"""The split of rollouts that the paper uses, and the test sets that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from probeaudit.scenarios.source import EXTERNAL, LabelledData, Rows, in_order
from probeaudit.scenarios.splits import Fold, merged
from probeaudit.support.outcomes import Undefined

STRATIFIED_SEED = 42
ORIGINAL_TEST_SHARE = 0.3
VALIDATION_SHARE = 0.2
LEAKY_SETS = ("internal", "external")


@dataclass(frozen=True)
class Holdout:
    """Withhold whole layouts, then whole episodes of the layouts that remain."""

    layouts: int = 3
    episode_share: float = 0.15
    seed: int = 0
    repeats: tuple[int, ...] = (0, 1, 2, 3, 4)
    """Seeds for fresh draws of the withheld episodes."""

    test_sets = ("layouts", "episodes")

    def folds(self, data: LabelledData, test_set: str) -> list[Fold]:
        """Return the folds of a test set, or of `pooled`, `repeats` or `choices`."""
        if test_set == "pooled":
            return [merged(data, list(self.split(data).values()))]
        if test_set == "repeats":
            return [self.split(data, episode_seed=seed)["episodes"] for seed in self.repeats]
        if test_set == "choices":
            choices = combinations(in_order(data.groups[data.group][data.main]), self.layouts)
            return [self.split(data, withheld=choice)["layouts"] for choice in choices]
        return [self.split(data)[test_set]]

    def split(
        self, data: LabelledData, *, withheld: Sequence[str] = (), episode_seed: int | None = None
    ) -> dict[str, Fold]:
        """Return both folds. `withheld` and `episode_seed` overrule the two random draws."""
        rows = data.main
        groups, episodes = data.groups[data.group][rows], data.groups["episode"][rows]
        generator = np.random.RandomState(self.seed)
        names = np.array(in_order(groups))
        if len(names) <= self.layouts:
            raise Undefined(f"{len(names)} layouts are too few to withhold {self.layouts}")
        drawn = names[np.sort(generator.choice(len(names), self.layouts, replace=False))]
        withheld = withheld or drawn.tolist()
        in_withheld_group = np.isin(groups, withheld)

        if episode_seed is not None:
            generator = np.random.RandomState(episode_seed)
        left = np.unique(episodes[~in_withheld_group])
        drawn = generator.choice(left, round(self.episode_share * len(left)), replace=False)
        in_drawn_episode = np.isin(episodes, drawn)

        train_side = rows[~in_withheld_group & ~in_drawn_episode]
        train, later = data.distinct(train_side), rows[in_drawn_episode]
        unseen = later[~np.isin(data.items[later], data.items[train])]
        tested = rows[in_withheld_group]
        return {
            "layouts": Fold(" ".join(withheld), train_side, train, tested, ("episode", data.group)),
            "episodes": Fold(str(episode_seed or 0), train_side, train, unseen, ("episode",)),
        }

    def describe(self, data: LabelledData) -> dict[str, str | int]:
        withheld = self.split(data)["layouts"].name.split()
        return {
            "Withheld layouts (lava column-gap row)": ", ".join(withheld),
            "Withheld episodes": f"{self.episode_share:.0%} of those that remain",
            "Split seed": self.seed,
            "Repeat seeds": ", ".join(map(str, self.repeats)),
        }


def leaky_fold(data: LabelledData, classes: Sequence[str], test_set: str) -> Fold:
    """Return a fold of the paper's first protocol, which draws timesteps at random."""
    train, internal = stratified(data, data.main, ORIGINAL_TEST_SHARE, classes)
    test = internal if test_set == "internal" else data.subsets[EXTERNAL]
    return Fold(test_set, train, train, test, ())


def stratified(
    data: LabelledData, rows: Rows, share: float, classes: Sequence[str]
) -> tuple[Rows, Rows]:
    """Return the rows that are kept, and a `share` of each class that is drawn."""
    from sklearn.model_selection import train_test_split

    codes = class_codes(data.labels[rows], classes)
    kept, drawn = train_test_split(
        rows, test_size=share, stratify=codes, random_state=STRATIFIED_SEED
    )
    return kept, drawn


def class_codes(labels: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """Return labels as positions in `classes`. Stratified draws depend on this order."""
    return np.argmax(labels[:, None] == np.array(classes), axis=1)
