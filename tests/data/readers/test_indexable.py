"""PyTorch data sets are audited as they are stored, whatever augmentation they apply."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import ConcatDataset, DataLoader, Dataset, Subset, TensorDataset
from torchvision import transforms
from torchvision.datasets import ImageFolder

from probeaudit.audit import InputError, audit, read

AUGMENT = transforms.Compose([transforms.RandomResizedCrop(32), transforms.ToTensor()])


class Pairs(Dataset):
    def __init__(self, frames, transform):
        self.frames, self.transform = frames, transform

    def __len__(self):
        return len(self.frames)

    def __getitem__(self, index):
        return self.transform(Image.fromarray(self.frames[index])), index % 2


class Noisy(Pairs):
    def __getitem__(self, index):
        return self.frames[index] ^ np.random.randint(2, size=(64, 64, 3), dtype=np.uint8), 0


def test_an_image_folder_gives_the_result_of_its_folder(folders, leaks):
    result = audit(ImageFolder("train", AUGMENT), ImageFolder("test", AUGMENT))
    assert leaks(result) == leaks(audit("train", "test")) != {}
    assert read(ImageFolder("test")).labels.tolist() == ["cat", "cat", "dog", "dog"]


def test_subsets_and_loaders_give_their_own_rows(folders, leaks):
    whole = ConcatDataset([ImageFolder("train", AUGMENT), ImageFolder("test", AUGMENT)])
    test = DataLoader(Subset(whole, [9, 2, 7]), batch_size=2, shuffle=True)
    assert leaks(audit(Subset(whole, range(6)), test)) == {"duplicates@test": [1]}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda frames: Pairs(frames, AUGMENT),
        lambda frames: [(frame, row % 2) for row, frame in enumerate(frames)],
        lambda frames: TensorDataset(
            torch.tensor(frames).permute(0, 3, 1, 2) / 255, torch.arange(len(frames)) % 2
        ),
    ],
)
def test_any_data_set_of_pairs_is_read_as_stored(picture, wrap, leaks):
    frames = np.array([picture(seed) for seed in (0, 1, 2, 3, 1)])
    train = wrap(frames[:3])
    assert leaks(audit(train, wrap(frames[3:]))) == {"duplicates@test": [1]}
    assert audit(train, wrap(frames[3:4])).passed
    assert read(train).labels.tolist() == [0, 1, 0]
    assert getattr(train, "transform", AUGMENT) is AUGMENT


def test_randomness_that_cannot_be_turned_off_is_refused(picture):
    with pytest.raises(InputError, match="another picture each time"):
        read(Noisy([picture(0)], None))


def test_a_damaged_picture_is_named(folders, here):
    (here / "test/dog/new.png").write_bytes(b"\x89PNG")
    with pytest.raises(InputError, match=r"new\.png"):
        audit(ImageFolder("train"), ImageFolder("test"))
