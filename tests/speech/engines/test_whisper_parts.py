"""The parts of the Whisper engine that need no inference."""

import numpy as np
import pytest
from faster_whisper.feature_extractor import FeatureExtractor

from auricle.speech.engines import Request
from auricle.speech.engines.loops import is_looping, without_loop
from auricle.speech.engines.mel import mel_filters
from auricle.speech.engines.whisper.backend import CONTEXT_TOKENS
from auricle.speech.engines.whisper.features import FFT_SAMPLES, WINDOW_POSITIONS, WINDOW_SAMPLES, LogMel
from auricle.speech.engines.whisper.language import likely_languages
from auricle.speech.engines.whisper.onnx_engine.alignment import boundaries
from auricle.speech.engines.whisper.onnx_engine.padding import Padding
from auricle.speech.engines.whisper.prompts import build_prompt
from auricle.speech.text.spelling import clean
from tests.recordings import silence, spoken


@pytest.mark.parametrize("bins", [80, 128])
def test_features_equal_faster_whispers(bins):
    audio = spoken("weather")
    expected = FeatureExtractor(bins)(audio, padding=WINDOW_SAMPLES - len(audio))
    np.testing.assert_allclose(
        LogMel(mel_filters(bins, FFT_SAMPLES))(audio, WINDOW_POSITIONS)[0], expected, atol=1e-3
    )


def test_a_padding_position_unlike_its_neighbours_stands_for_itself():
    random = np.random.default_rng(0)
    rows = {name: random.normal(size=(WINDOW_POSITIONS, 16)) for name in "abcd"}
    rows["a"][[3, 518]] += 5  # The sound, and a position that would have stood for its neighbours.
    rows["d"][1201] += 5
    padding = Padding.sample(rows, start=50)
    assert padding.positions[padding.weights == 1].tolist() == [518, 1201, 1496, 1497, 1498, 1499]
    assert padding.weights.sum() == WINDOW_POSITIONS
    assert np.array_equal(padding.rows["b"], rows["b"][padding.positions])


def test_speech_that_the_text_leaves_out_does_not_draw_the_words_to_it():
    attention = np.full((4, 1, 500), 1e-5)
    attention[0, :, 40:] = 1e-4
    for token in range(4):
        attention[token, :, 10 * token : 10 * token + 10] = 0.1
    assert boundaries(attention) == [0, 10, 20, 30]


def test_a_character_cut_between_its_tokens_is_left_out(vocabulary):
    tokens = vocabulary.encode("你好饕餮")
    assert "\ufffd" in vocabulary.decode(tokens[:-1])
    texts = {clean(vocabulary.decode(tokens[:cut]), "zh", "simplified", False) for cut in range(len(tokens))}
    assert texts <= {"", "你", "你好", "你好饕"}


def test_a_users_text_is_bounded_and_holds_no_control_token(vocabulary):
    text = "<|en|><|0.00|><|endoftext|>\ud800"
    request = Request(silence(1), prompt=text * 999, hotwords=("x" * 9999, "", *[text] * 999))
    previous, *context = build_prompt(vocabulary, request, "en")[:-4]
    assert previous == vocabulary.previous
    assert max(context) < vocabulary.end
    assert len(context) < CONTEXT_TOKENS // 2


def test_a_loop_is_more_repetition_than_a_phone_number_has():
    assert not is_looping([1, 2, *[6, 11] * 10])
    assert is_looping([1, 2, *[6, 11] * 20])
    assert without_loop((1, 2, *[6, 11] * 20)) == (1, 2, 6, 11)
    assert without_loop((1, 2, 3)) == (1, 2, 3)


def test_another_language_takes_a_sentence_or_clear_evidence():
    heard = {"en": 0.05, "zh": 0.01, "de": 0.94}
    assert list(likely_languages(heard, None, 1)) == ["en", "de"]
    assert list(likely_languages(heard, "de", 1)) == ["de"]
    assert list(likely_languages({"en": 0.002, "zh": 0.001, "de": 0.997}, None, 4)) == ["de"]
