"""How each fine-tuning run went. A slow or a poor one is reported, not retuned."""

import pytest


@pytest.mark.analysis("training")
def test_training(measure):
    training = measure()
    accuracies = training["validation_accuracy"]
    assert len(accuracies) == training["epochs"] or accuracies[-1] == 1
    assert accuracies[training["best_epoch"] - 1] == max(accuracies)
