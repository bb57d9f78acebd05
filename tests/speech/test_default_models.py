"""Parakeet and whisper-small under the default policy. They run where the models are cached."""

import numpy as np
import pytest

from auricle.speech import events as e
from auricle.speech.engines import Expectation, Request, models
from auricle.speech.engines.loader import load_engine
from auricle.speech.evaluation.judging import judge
from auricle.speech.gate.policy import DEFAULT_NAME, Policy
from auricle.speech.scheduling.workers import Workers
from benchmarks.corpus import error_rate
from tests.driver import Driver, said
from tests.passes import innermost
from tests.recordings import CLIPS, corpus, scene

SMALL = "openai/whisper-small"


@pytest.fixture(scope="module")
def default(model_cache):
    if not all(models._cached(name, "onnx", model_cache).is_dir() for name in (models.PARAKEET, SMALL)):
        pytest.skip("The default models are not cached")
    return load_engine(device="cpu", cache_dir=model_cache)


def call(engine, *parts, partials=False):
    transcription = {"partials": partials, "early": False}
    return Driver(engine, policy=Policy(name=DEFAULT_NAME), transcription=transcription).speak(
        0.5, *parts, 1.2
    )


def test_english_has_captions_and_a_timed_final_from_parakeet(default):
    driver = call(default, "story", partials=True)
    (final,), captions = driver.of(e.Final), driver.of(e.Partial)
    assert (driver.heard, final.model, final.second_opinion) == (said("story"), models.PARAKEET, None)
    assert (final.words[0].start_ms, final.words[-1].end_ms) == pytest.approx((500, 7_500), abs=400)
    assert len(captions) >= 8 and len(captions[-1].stable_text.split()) > 15


@pytest.mark.parametrize("name", ["seven", "amount"])
def test_a_key_fact_is_heard_by_both_models_and_commits(default, name):
    driver = call(default, name)
    assert (driver.heard, [each.verdict for each in driver.unstored]) == (said(name), ["commit"])
    assert not judge(CLIPS[name].text, driver.of(e.Final)[0].second_opinion, "en")


@pytest.mark.parametrize("name", ["yes", "no"])
def test_a_yes_or_no_that_one_model_mishears_is_held_with_the_right_reading(default, name):
    (decision,) = call(default, name).unstored
    readings = [decision, decision.alternative] if decision.verdict == "confirm" else [decision]
    assert [each for each in readings if not judge(name, each.text, "en")]


def test_parakeet_times_a_known_text_and_takes_hints(default):
    parakeet, audio = Workers(innermost(default).english), scene(0.3, "weather", 0.3)
    timed = parakeet.transcribe(Request(audio, known_text=CLIPS["weather"].text))
    heard = parakeet.transcribe(Request(audio, word_timestamps=True))
    assert [w.start_ms for w in timed.words[:7]] == pytest.approx(
        [w.start_ms for w in heard.words[:7]], abs=160
    )
    assert parakeet.transcribe(Request(audio, hotwords=("Kubernetes",))).text == heard.text
    assert parakeet.transcribe(Request(scene(0.3, "sixes", 0.3), expect=Expectation("digits"))).text == "666"


def test_a_hotword_mends_a_real_name(default):
    audio = next(clip.audio() for clip in corpus("librispeech") if "HELSTONE" in clip.text)
    assert (
        "Helstone"
        in Workers(innermost(default).english).transcribe(Request(audio, hotwords=("Helstone",))).text
    )


@pytest.mark.parametrize("order", [1, -1], ids=["English first", "Mandarin first"])
def test_of_an_english_and_a_mandarin_sentence_said_together_neither_vanishes(default, order):
    chinese = next(clip for clip in corpus("mandarin") if clip.text.startswith("加强电话"))
    audio = chinese.audio()
    loud = np.flatnonzero(np.abs(audio) > np.abs(audio).max() / 10)
    driver = call(default, *["delivery", 0.1, audio[loud[0] : loud[-1]] / np.abs(audio).max() / 2][::order])
    text = " ".join(final.text for final in driver.of(e.Final))
    assert "send my package before Friday morning" in text
    assert error_rate([chinese.text], ["".join(each for each in text if not each.isascii())], "zh") < 40
