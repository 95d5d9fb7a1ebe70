"""What the names of files and folders say: which are sets, pictures, masks, classes or shards."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from probeaudit.data.roles import role_in_name, words

Parts = tuple[str, ...]

# Some of these cannot be decoded. They are listed so as to be refused rather than passed over.
IMAGE_NAME = re.compile(
    r"\.(a?png|arw|avif|bmp|cr[23]|dcm|dng|exr|gif|hdr|hei[cf]|j2k|jfif|jp2|jpe|jpe?g|jxl|mpo|nef"
    r"|nii|p[bgnp]m|psd|qoi|svg|tga|tiff?|webp)$",
    re.IGNORECASE,
)
VIDEO_NAME = re.compile(r"\.(avi|flv|m4v|mkv|mov|mp4|mpe?g|ogv|webm|wmv)$", re.IGNORECASE)
SHARD_NAME = re.compile(r"(.+?)(?:-(\d+)-of-(\d+)(?:-[\da-f]+)?|[-_.]\d{3,}(?=\.tar|\.tgz))\..+")
NO_FOLDER = "(no folder)"
_ANNOTATION = (
    r"masks?|labels?|annotations?|annots?|anns?|gt|(?:ground)?truths?|seg|segmentations?|trimaps?"
    r"|depths?|previews?|thumbnails?|thumbs?|vis|visuali[sz]ations?|overlays?"
    r"|labell?ed|annotated"
)
_ANNOTATION_WORD = re.compile(_ANNOTATION)
_ANNOTATION_FILE = re.compile(rf"(.+)[._ -](?:{_ANNOTATION})(?:[_-]?\d+)?\.\w+", re.IGNORECASE)
_IMAGE_FOLDER = re.compile(r"(jpeg|png)?images?|imgs?|rgb|frames|leftimg8bit", re.IGNORECASE)
_MOST_OTHER_FOLDERS = 12
_HELD_OUT = {"eval", "evaluation", "holdout", "heldout"}


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def is_picture_or_video(name: str) -> bool:
    return bool(IMAGE_NAME.search(name) or VIDEO_NAME.search(name))


def is_annotation(name: str) -> bool:
    """Return whether a name speaks of masks, labels or previews."""
    return any(map(_ANNOTATION_WORD.fullmatch, words(name)))


def is_image_folder(name: str) -> bool:
    return _IMAGE_FOLDER.fullmatch(name) is not None


def set_names(names: Iterable[str]) -> list[str]:
    """Return the names that are the sets of one split, training first, or else none."""
    roles = {name: set_role(name) for name in sorted(names)}
    # train_masks is no set beside train, though seg_train alone is one.
    plain = {role for name, role in roles.items() if not is_annotation(name)}
    roles = {n: role for n, role in roles.items() if not (is_annotation(n) and role in plain)}
    if "train" in roles.values():
        roles = {name: role for name, role in roles.items() if role != "trainval"}
    order = ("train", "trainval", "fold", "validation", "test")
    found = [name for role in order for name in sorted(roles, key=len) if roles[name] == role]
    kinds = [roles[name] for name in found]
    has_held_out = {"validation", "test"} & set(kinds)
    return found if (has_held_out and kinds[0] in order[:2]) or kinds.count("fold") > 1 else []


def set_folders(names: Collection[str]) -> list[str]:
    """Return the folders that are sets. Classes such as "bullet train" and "test tube" are not."""
    found = set_names(names)
    others = [name for name in names if name not in found and not is_annotation(name)]
    if not found or not others:
        return found
    train, *held_out = ([word for word in words(name) if not set_role(word)] for name in found)
    return found if train in held_out and len(others) <= _MOST_OTHER_FOLDERS else []


def without_annotations(files: Sequence[Parts]) -> list[Parts]:
    """Return a set's pictures, less the masks, label pictures and previews beside them.

    A folder called "masks" is left out only beside one called "images", since it can be a class.
    So is any folder there whose files are named after the pictures.
    """
    stems: dict[Parts, set[str]] = defaultdict(set)
    for parts in files:
        stems[parts[:-1]].add(parts[-1].rpartition(".")[0])
    steps = {folder[: depth + 1] for folder in stems for depth in range(len(folder))}
    inputs = {step[:-1]: stems.get(step, set()) for step in steps if is_image_folder(step[-1])}

    def is_skipped(step: Parts) -> bool:
        own, above = stems.get(step, set()), step[:-1]
        if is_annotation(step[-1]):
            return above in inputs or (
                bool(own) and own <= stems.get(above, set()) and step[-1].isalpha()
            )
        mirrors_inputs = bool(own) and own <= inputs.get(above, set())
        return mirrors_inputs and not is_image_folder(step[-1])

    skipped = set(filter(is_skipped, steps))
    kept = {f for f in stems if not any(f[: depth + 1] in skipped for depth in range(len(f)))}
    return [
        parts
        for parts in files
        if parts[:-1] in kept
        and not ((mask := _ANNOTATION_FILE.fullmatch(parts[-1])) and mask[1] in stems[parts[:-1]])
    ]


def class_labels(files: Sequence[Parts], set_name: str) -> list[str] | None:
    """Return the class folder of each picture, or None if there are none.

    A folder that holds them all is no class if it is called "images", or after the set.
    """
    depth = 0
    while len(tops := {parts[depth] if len(parts) > depth + 1 else "" for parts in files}) == 1:
        top = tops.pop()
        if not top:
            return None
        if not (is_image_folder(top) or (top == set_name and role_in_name(top))):
            break
        depth += 1
    # Loose pictures beside class folders are audited too, as a class of their own.
    return [parts[depth] if len(parts) > depth + 1 else NO_FOLDER for parts in files]


def set_role(name: str) -> str | None:
    """Return the role of a file or folder in a root, or "trainval", or None if it is no set."""
    own = words(name)
    if re.search(r"(^| )train(ing)? ?val", " ".join(own)):
        return "trainval"
    return role_in_name(name) or ("test" if _HELD_OUT.intersection(own) else None)
