"""Run one peer on a folder that holds train/ and test/, in the peers' own environment.

Usage: peers.py TOOL FOLDER OUT. OUT gets, for each setting, the test files that it flags.
"""

import json
import sys
from pathlib import Path

import numpy as np


def imagededup_hashing(folder: Path) -> dict[str, str]:
    from imagededup.methods import PHash

    return PHash(verbose=False).encode_images(folder, recursive=True)


def imagededup(folder: Path) -> dict[str, list[str]]:
    from imagededup.methods import PHash

    hasher = PHash(verbose=False)
    found = hasher.find_duplicates(encoding_map=imagededup_hashing(folder), scores=True)
    return {
        f"pHash {limit}": [
            name
            for name, others in found.items()
            if name.startswith("test")
            and any(other.startswith("train") and distance <= limit for other, distance in others)
        ]
        for limit in (10, 2, 0)
    }


def imagededup_cnn(folder: Path) -> dict[str, list[str]]:
    """Its MobileNetV3-small search, with timm's weights: torchvision's are on another host."""
    import timm
    import torch
    from imagededup.methods import CNN
    from imagededup.utils import CustomModel
    from imagededup.utils.models import MobilenetV3

    model = timm.create_model("mobilenetv3_small_100.lamb_in1k", pretrained=True, num_classes=0)
    model.conv_head = model.act2 = torch.nn.Identity()  # imagededup cuts it after the pooling.
    config = CustomModel(name="mobilenet", model=model.eval(), transform=MobilenetV3.transform)
    encoded = CNN(verbose=False, model_config=config).encode_images(folder, recursive=True)
    # Its own all-pairs table would take 14 GB for CIFAR-10, so only the needed block is made.
    names = {side: [n for n in encoded if n.startswith(side)] for side in ("train", "test")}
    train, test = (np.array([encoded[n] for n in side]) for side in names.values())
    train, test = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in (train, test))
    best = np.concatenate([(block @ train.T).max(axis=1) for block in np.array_split(test, 20)])
    return {
        f"MobileNet {limit}": [n for n, s in zip(names["test"], best, strict=True) if s >= limit]
        for limit in (0.96, 0.9)
    }


def cleanvision(folder: Path) -> dict[str, list[str]]:
    from cleanvision import Imagelab

    kinds = ("exact_duplicates", "near_duplicates")
    lab = Imagelab(data_path=str(folder), verbose=False)
    lab.find_issues({kind: {} for kind in kinds}, verbose=False)
    sets = [files for kind in kinds for files in lab.info[kind]["sets"]]
    sets = [[str(Path(file).relative_to(folder)) for file in files] for files in sets]
    crossing = [files for files in sets if any(file.startswith("train") for file in files)]
    flagged = {file for files in crossing for file in files if file.startswith("test")}
    return {"CleanVision": sorted(flagged)}


if __name__ == "__main__":
    tool, source, out = sys.argv[1:]
    tools = {
        run.__name__: run for run in (imagededup_hashing, imagededup, imagededup_cnn, cleanvision)
    }
    Path(out).write_text(json.dumps(tools[tool](Path(source))))
