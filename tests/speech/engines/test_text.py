"""The parts of the Whisper engine that need no inference."""

import numpy as np
import pytest
from faster_whisper.feature_extractor import FeatureExtractor

from auricle.speech.engines import Request, hub
from auricle.speech.engines.whisper.backend import CONTEXT_TOKENS, Alignment
from auricle.speech.engines.whisper.features import WINDOW_POSITIONS, WINDOW_SAMPLES, LogMel, mel_filters
from auricle.speech.engines.whisper.guards import is_suspect
from auricle.speech.engines.whisper.language import likely_languages
from auricle.speech.engines.whisper.loops import is_looping, without_loop
from auricle.speech.engines.whisper.onnx_engine.alignment import boundaries
from auricle.speech.engines.whisper.onnx_engine.padding import Padding
from auricle.speech.engines.whisper.prompts import build_prompt
from auricle.speech.engines.whisper.vocabulary import Vocabulary
from auricle.speech.engines.whisper.words import timed_words
from auricle.speech.text.spelling import clean
from tests.recordings import MODEL, silence, spoken


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary(hub.file(MODEL, "tokenizer.json"))


@pytest.mark.parametrize("bins", [80, 128])
def test_features_equal_faster_whispers(bins):
    audio = spoken("weather")
    expected = FeatureExtractor(bins)(audio, padding=WINDOW_SAMPLES - len(audio))
    np.testing.assert_allclose(LogMel(mel_filters(bins))(audio, WINDOW_POSITIONS)[0], expected, atol=1e-3)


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


@pytest.mark.parametrize(
    ("raw", "language", "cleaned"),
    [
        (" - Hello,  there.", "en", "Hello, there."),
        (" -5 degrees", "en", "-5 degrees"),
        (" ...", "en", ""),
        ("請問,價格是3.5元嗎?", "zh", "请问，价格是3.5元吗？"),
        ("好的 我用 iPhone 付款,", "zh", "好的，我用 iPhone 付款。"),
        ("日本語の電話", "ja", "日本語の電話"),
    ],
)
def test_clean_up(raw, language, cleaned):
    assert clean(raw, language, "simplified", complete=True) == cleaned


def test_a_character_cut_between_its_tokens_is_left_out(vocabulary):
    tokens = vocabulary.encode("你好饕餮")
    assert "\ufffd" in vocabulary.decode(tokens[:-1])
    texts = {clean(vocabulary.decode(tokens[:cut]), "zh", "simplified", False) for cut in range(len(tokens))}
    assert texts <= {"", "你", "你好", "你好饕"}


@pytest.mark.parametrize(
    ("raw", "language", "expected"),
    [
        (' He said "don\'t" - twice, 3.5%.', "en", ["He", "said", '"don\'t"', "- twice,", "3.5%."]),
        ("饕餮,我們用iPhone吧", "zh", ["饕", "餮，", "我", "们", "用", "iPhone", "吧。"]),
    ],
)
def test_words_follow_the_cleaned_text(vocabulary, raw, language, expected):
    tokens = vocabulary.encode(raw)
    alignment = Alignment(range(0, 10 * len(tokens) + 1, 10), [0.5] * len(tokens))
    words = timed_words(clean(raw, language, "simplified", True), tokens, alignment, vocabulary, silence(9))
    assert [word.text for word in words] == expected
    times = [time for word in words for time in (word.start_ms, word.end_ms)]
    assert times == sorted(times)
    assert all(word.start_ms < word.end_ms for word in words)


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


@pytest.mark.parametrize(
    ("text", "suspect"),
    [
        ("Thank you.", True),
        ("字幕由志願者提供", True),
        ("Ray, Auricle, Ray.", True),
        ("The caller", True),
        ("Thank you, Ray, that is all.", False),
    ],
)
def test_subtitle_phrases_and_echoes_are_suspect(text, suspect):
    request = Request(silence(1), prompt="The caller is angry.", hotwords=("Auricle", "Ray"))
    assert is_suspect(text, request) == suspect


def test_another_language_takes_a_sentence_or_clear_evidence():
    heard = {"en": 0.05, "zh": 0.01, "de": 0.94}
    assert list(likely_languages(heard, None, 1)) == ["en", "de"]
    assert list(likely_languages(heard, "de", 1)) == ["de"]
    assert list(likely_languages({"en": 0.002, "zh": 0.001, "de": 0.997}, None, 4)) == ["de"]
