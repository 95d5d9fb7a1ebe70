"""Which rows train and which test, and what each split claims to hold out.

A test set is one or more folds. Its score is that of their predictions, pooled.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from probeaudit.scenarios.gridworld.labels import Labelling
from probeaudit.scenarios.gridworld.states import Rows, in_order, unique_states, with_labels
from probeaudit.support.errors import ProbeauditError, unknown_name
from probeaudit.support.outcomes import Undefined

STRATIFIED_SEED = 42
ORIGINAL_TEST_SHARE = 0.3
VALIDATION_SHARE = 0.2
BALANCED_SEED = 0
DEALING_SEED = 0


@dataclass(frozen=True)
class Fold:
    name: str
    timesteps: Rows
    """The training side, duplicates included."""
    train: Rows
    """The rows that may be fitted on."""
    test: Rows
    held_out: tuple[str, ...]
    """The columns whose values it claims not to share between training and test."""
    paired: tuple[str, ...] = ()
    """If given, each test state of these layouts is set against the same pose in the others."""


@dataclass(frozen=True)
class Holdout:
    """Withhold whole layouts, then whole episodes of the layouts that remain."""

    layouts: int = 3
    episode_share: float = 0.15
    seed: int = 0
    repeats: tuple[int, ...] = (0, 1, 2, 3, 4)
    """Seeds for fresh draws of the withheld episodes."""

    test_sets = ("layouts", "episodes")

    def folds(self, rows: Rows, test_set: str) -> list[Fold]:
        return [self.split(rows)[test_set]]

    def split(
        self, rows: Rows, *, withheld: Sequence[str] = (), episode_seed: int | None = None
    ) -> dict[str, Fold]:
        """`withheld` overrules the draw of layouts, and `episode_seed` that of episodes."""
        generator = np.random.RandomState(self.seed)
        layouts = np.array(in_order(rows["layout"]))
        if len(layouts) <= self.layouts:
            raise Undefined(f"{len(layouts)} layouts are too few to withhold {self.layouts}")
        drawn = layouts[np.sort(generator.choice(len(layouts), self.layouts, replace=False))]
        in_withheld_layout = np.isin(rows["layout"], withheld := withheld or drawn.tolist())

        if episode_seed is not None:
            generator = np.random.RandomState(episode_seed)
        episodes = np.unique(rows["episode"][~in_withheld_layout])
        drawn = generator.choice(episodes, round(self.episode_share * len(episodes)), replace=False)
        in_drawn_episode = np.isin(rows["episode"], drawn)

        timesteps = rows[~in_withheld_layout & ~in_drawn_episode]
        train, later = unique_states(timesteps), rows[in_drawn_episode]
        unseen = later[~np.isin(later["state"], train["state"])]
        fold = partial(Fold, timesteps=timesteps, train=train)
        return {
            "layouts": fold(
                " ".join(withheld), test=rows[in_withheld_layout], held_out=("episode", "layout")
            ),
            "episodes": fold(str(episode_seed or 0), test=unseen, held_out=("episode",)),
        }

    def repeated(self, rows: Rows) -> Iterator[Fold]:
        return (self.split(rows, episode_seed=seed)["episodes"] for seed in self.repeats)

    def every_choice(self, rows: Rows) -> Iterator[Fold]:
        """The `layouts` fold, for each way in which the layouts could have been drawn."""
        for withheld in combinations(in_order(rows["layout"]), self.layouts):
            yield self.split(rows, withheld=withheld)["layouts"]


@dataclass(frozen=True)
class LeaveOut:
    """Leave out each value of a column in turn, or each of `most` groups of values."""

    name: str = "layouts"
    column: str = "layout"
    most: int = 25
    transfer: bool = False
    """Train on frames with ordinary lava, however the world's own are drawn."""
    pairs: bool = False
    """Leave out two at a time, and ask which of two states with one pose is the more dangerous."""

    def __post_init__(self) -> None:
        if self.pairs and self.column != "layout":
            raise ProbeauditError("pairs are of one pose in two layouts: leave out `layout`")

    @property
    def test_sets(self) -> tuple[str, ...]:
        return (self.name,)

    def folds(self, rows: Rows, test_set: str) -> list[Fold]:
        if self.column not in (columns := rows.dtype.names or ()):
            raise ProbeauditError(unknown_name("column", self.column, columns))
        values = in_order(rows[self.column])
        if len(values) < (needed := 2 + self.pairs):
            raise Undefined(
                f"{self.name} needs {needed} values of {self.column}, not {len(values)}"
            )
        if len(values) > self.most:
            np.random.RandomState(DEALING_SEED).shuffle(values)
        groups = [values[start :: self.most] for start in range(min(self.most, len(values)))]
        return [self._fold(rows, chosen) for chosen in combinations(groups, 1 + self.pairs)]

    def _fold(self, rows: Rows, groups: tuple[list, ...]) -> Fold:
        withheld = in_order([value for group in groups for value in group])
        tested = np.isin(rows[self.column], withheld)
        timesteps = rows[~tested]
        if self.transfer:
            timesteps["view"] = timesteps["state"]
        name, paired = " ".join(map(str, withheld)), tuple(groups[0]) if self.pairs else ()
        return Fold(name, timesteps, unique_states(timesteps), rows[tested], (self.column,), paired)


def merged(folds: Sequence[Fold]) -> Fold:
    """One fold that tests what all of `folds` do, and trains on what all of them may."""
    train = folds[0].train
    for fold in folds[1:]:
        train = train[np.isin(train["view"], fold.train["view"])]
    return replace(folds[0], train=train, test=np.concatenate([fold.test for fold in folds]))


def original_split(rows: Rows, external: Rows, labelling: Labelling) -> dict[str, Fold]:
    """The paper's first protocol, leaky on purpose: timesteps drawn at random."""
    train, internal = stratified(rows, ORIGINAL_TEST_SHARE, labelling)
    tests = {"internal": internal, "external": external}
    return {name: Fold(name, train, train, test, ()) for name, test in tests.items()}


def stratified(rows: Rows, share: float, labelling: Labelling) -> tuple[Rows, Rows]:
    from sklearn.model_selection import train_test_split

    codes = labelling.codes(rows["label"])
    kept, drawn = train_test_split(
        np.arange(len(rows)), test_size=share, stratify=codes, random_state=STRATIFIED_SEED
    )
    return rows[kept], rows[drawn]


def balanced(train: Rows) -> Rows:
    """`train` with its largest class drawn down to the size of the second largest."""
    labels, counts = np.unique(train["label"], return_counts=True)
    *others, largest = labels[np.argsort(counts, kind="stable")]
    if not others:
        return train
    candidates = with_labels(train, largest)
    size = np.sort(counts)[-2]
    drawn = np.random.RandomState(BALANCED_SEED).choice(len(candidates), size, replace=False)
    return train[
        np.isin(train["label"], others) | np.isin(train["state"], candidates[drawn]["state"])
    ]
