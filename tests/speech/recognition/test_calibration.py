import numpy as np
import pytest

from auricle.speech.gate.policy import Policy
from auricle.speech.recognition.calibration import calibrated, shipped_fits
from benchmarks.calibration import logistic_fit
from tests.speech.recognition.scripted import words

PARAKEET, SMALL = "nvidia/parakeet-tdt-0.6b-v3", "openai/whisper-small"


def confidence(text="Pay fifty dollars.", raw=0.9, model=SMALL, **fields):
    return calibrated(words(text, raw, model=model, **fields), 0, shipped_fits()).confidence


@pytest.mark.parametrize("model", [PARAKEET, SMALL])
def test_agreement_raises_confidence_however_the_number_is_written_and_a_dispute_lowers_it(model):
    seconds = ("Say fifteen.", None, "Pay $50.", "pay fifty dollars")
    disputed, alone, rewritten, agreed = (confidence(model=model, second_opinion=each) for each in seconds)
    assert disputed < alone < rewritten == agreed


def test_an_unknown_model_or_language_is_trusted_less():
    assert confidence(model="other") == confidence(language="fr") < confidence()


def test_a_long_and_mostly_sure_final_is_not_rejected_but_garbage_is():
    text = "word " * 80
    assert confidence(text, 0.8) > Policy(name="test-v1").reject_below > confidence(text, 0.2)


def test_the_fit_finds_the_weights_that_made_the_data():
    random = np.random.default_rng(0)
    sign = random.normal(size=5_000)
    outcomes = random.random(5_000) < 1 / (1 + np.exp(1 - 2 * sign))
    weights = logistic_fit([{"bias": 1, "own": each} for each in sign], outcomes, "own")
    assert weights == pytest.approx({"bias": -1, "own": 2}, abs=0.15)
