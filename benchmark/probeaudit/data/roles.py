"""The role of each set (train, validation, test or fold), and which sets it is checked against."""

import re
from collections.abc import Collection, Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path, PurePosixPath

from probeaudit.support.errors import InputError, unknown_name

# In order of precedence: "test-dev" is a test set, and "train-dev" a validation set.
_ROLE_WORDS = {
    "test": re.compile(r"test(ing)?(set|data)?"),
    "validation": re.compile(r"(val|valid|validate|validating|validation|dev)(set|data)?"),
    "train": re.compile(r"train(ing)?(set|data)?"),
    "fold": re.compile(r"k?fold"),
}
_MORE_TRAINING = re.compile(r"train(ing)?( extra| part| batch| aug| augmented| [a-z])?( images)?")
_USUAL_NAMES = ("train", "training", "val", "valid", "validation", "dev", "test", "testing")
_RARE_SHARE = 0.02


def words(name: str) -> list[str]:
    """Return the words of a name in lower case: "valSet_2017" gives "val" and "set"."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def role_in_name(name: str) -> str | None:
    """Return the role that a set's name states, if any. The folders in a path do not count."""
    own = words(PurePosixPath(name.replace("\\", "/")).name)
    for role, pattern in _ROLE_WORDS.items():
        if any(map(pattern.fullmatch, own)):
            return role
    return None


def assign_roles(names: Sequence[str], validation: str | Collection[str] = ()) -> dict[str, str]:
    """Return each set's role. The first is the training set, unless it is one of several folds."""
    first, *others = names
    declared = [validation] if isinstance(validation, str) else list(validation)
    for name in declared:
        if name not in others:
            raise InputError(unknown_name("validation set", name, others))
    roles = {name: "validation" if name in declared else _held_out_role(name) for name in others}
    if set(roles.values()) == {"train"}:
        roles = dict.fromkeys(others, "test")
    if not {"test", "fold"} & set(roles.values()):
        # The reported score must then come from the validation sets, so they are audited as tests.
        chosen_on = [name for name, role in roles.items() if role == "validation"]
        reported = [name for name in chosen_on if name not in declared] or chosen_on
        roles |= dict.fromkeys(reported, "test")
    is_fold = role_in_name(first) == "fold" and "fold" in roles.values()
    return {first: "fold" if is_fold else "train"} | roles


def training_sets(roles: Mapping[str, str], name: str) -> tuple[str, ...]:
    """Return the sets that a model is trained on before it is scored on the set `name`."""
    return tuple(n for n, role in roles.items() if role in ("train", "fold") and n != name)


def sets_seen_before(roles: Mapping[str, str], name: str) -> tuple[str, ...]:
    """Return the sets that must not leak into `name`: training, and for a test validation."""
    if roles[name] == "validation":
        return training_sets(roles, name)
    return (*training_sets(roles, name), *(n for n, role in roles.items() if role == "validation"))


def is_final(roles: Mapping[str, str], name: str) -> bool:
    """Return whether a set gives a reported score, so that nothing may be fitted on it."""
    return roles[name] == "test" or (roles[name] == "fold" and "test" not in roles.values())


def own_names(paths: Sequence[Path]) -> list[str]:
    """Return a short name for each path: its own, or its folder's where several share their own.

    So train/metadata.csv and val/metadata.csv are "train" and "val".
    """
    stacks = []
    for path in paths:
        *folders, last = path.absolute().parts
        stacks.append([*folders, last if path.is_dir() else last.removesuffix(".gz")])
        if not path.is_dir():
            stacks[-1][-1] = Path(stacks[-1][-1]).stem
    names = [stack[-1] for stack in stacks]
    for name in set(names):
        sharing = [index for index, other in enumerate(names) if other == name]
        if len(sharing) == 1 or role_in_name(name):
            continue
        for depth in range(2, min(len(stacks[index]) for index in sharing)):
            folders = [stacks[index][-depth] for index in sharing]
            if len(set(folders)) > 1:
                for index, folder in zip(sharing, folders, strict=True):
                    names[index] = folder
                break
    return names


def refuse_slips(sizes: Mapping[str, int], train_name: str, column: str) -> None:
    """Raise if a split value looks mistyped, since its rows would become a test set of their own.

    `sizes` has the number of rows with each value.
    """
    for name, size in sizes.items():
        for other, other_size in sizes.items():
            if name != other and _is_slip(name, other, train_name, size / other_size):
                raise InputError(
                    f"the split column {column!r} has {name!r} in {size:,} of its rows, which "
                    f"looks like a slip of {other!r}. Correct it, or if it is a set of its own, "
                    "give it a name that differs more"
                )


def _held_out_role(name: str) -> str:
    role = role_in_name(name) or ("train" if "trainval" in words(name) else "test")
    if role == "train" and not _MORE_TRAINING.fullmatch(" ".join(words(name))):
        return "validation"  # Such as "train_holdout". This role is checked in both directions.
    return role


def _is_slip(name: str, other: str, train_name: str, relative_size: float) -> bool:
    typed, meant = (re.sub(r"[\W_]", "", text).casefold() for text in (name, other))
    if typed == meant:
        return typed.isalpha() and len(name) >= len(other)
    if name == train_name or role_in_name(name) or not typed[-1:].isalpha() or typed == "eval":
        return False
    if meant not in _USUAL_NAMES and other != train_name:
        return False
    spellings = [word for word in _USUAL_NAMES if role_in_name(word) == role_in_name(other)]
    for word in {meant, *spellings}:
        alike = len(typed) <= len(word) + 1 and SequenceMatcher(None, typed, word).ratio() >= 0.75
        # "rain" is a test set in driving data, so a wrong first letter counts only in a few rows.
        if alike and (typed[0] == word[0] or relative_size <= _RARE_SHARE):
            return True
        if sorted(typed) == sorted(word) or (len(typed) > 1 and word.startswith(typed)):
            return True
    return False
