"""What the agent expects, with real models."""

from dataclasses import replace

import numpy as np
import pytest

from auricle.speech.engines import Expectation, Request, Transcript
from auricle.speech.engines.model import Decoding
from auricle.speech.engines.whisper.scoring import whole_text_probabilities
from auricle.speech.recognition.expected import SecondHearing
from benchmarks.corpus import RATE
from benchmarks.expectations import DIGITS, MENU, YES_NO, Dictation, meaning
from tests.passes import alone, innermost
from tests.recordings import corpus, scene, spoken


def request(audio, expect, **settings):
    audio = spoken(audio) if isinstance(audio, str) else audio
    turn = scene(0.3, audio / np.abs(audio).max() / 2, 0.2)
    return Request(turn, expect=expect, **{"languages": ("en", "zh"), "voice_probability": 0.75} | settings)


def test_a_digit_is_a_timed_numeral(engine):
    transcript = engine.transcribe(request("seven", DIGITS, word_timestamps=True, languages=("en",)))
    (word,) = transcript.words
    assert (transcript.text, word.text, word.confidence) == (
        "7",
        "7",
        pytest.approx(transcript.confidence, abs=0.05),
    )
    assert 200 <= word.start_ms < word.end_ms
    assert transcript.confidence > 0.7


@pytest.mark.parametrize(
    ("name", "expect", "text"),
    [
        ("sixes", DIGITS, "666"),
        ("yes", YES_NO, "Yes."),
        ("seven", Expectation("words", ("SEVEN", "eleven", "<|en|>", " ", "人工服务")), "SEVEN"),
    ],
)
def test_an_expected_answer_is_written_as_asked(onnx, name, expect, text):
    assert onnx.transcribe(request(name, expect)).text == text


@pytest.mark.parametrize(
    ("name", "expect"), [("order", DIGITS), ("yes", DIGITS), ("seven", YES_NO), ("delivery", MENU)]
)
def test_something_else_is_transcribed_as_without_the_hint(onnx, name, expect):
    assert onnx.transcribe(request(name, expect)) == onnx.transcribe(request(name, None))


@pytest.mark.parametrize("expect", [DIGITS, YES_NO, MENU])
def test_noise_is_no_answer(onnx, expect):
    hiss = np.random.default_rng(1).normal(0, 0.05, RATE).astype(np.float32)
    assert onnx.transcribe(request(hiss, expect, voice_probability=0.6)).text == ""


def test_real_digits_at_8_khz(onnx):
    clips = corpus("digits")[3::12]
    texts = [onnx.transcribe(request(clip.audio(), DIGITS)).text for clip in clips]
    assert sum(text != meaning(clip.text) for text, clip in zip(texts, clips, strict=True)) <= 1, texts


def test_a_long_string_keeps_every_digit(onnx):
    clips = {meaning(clip.text): clip for clip in corpus("digits") if clip.labels["speaker"] == "jackson"}
    digits = "00491772550138466210"
    dictation = Dictation("", None, digits, "en", {}, tuple((clips[digit], 0.1) for digit in digits))
    assert onnx.transcribe(request(dictation.audio(), DIGITS)).text == digits


def test_both_backends_score_what_they_would_write(engine):
    backend = innermost(engine).model.backend
    vocabulary, encoded = backend.vocabulary, alone(backend.encode(request("yes", None).audio))
    yes, other = (tuple(vocabulary.encode(text)) for text in (" Yes", " Yes indeed"))
    scores = alone(whole_text_probabilities(encoded, vocabulary, vocabulary.task("en"), [yes, other], "."))
    assert scores.get(other, 0) < 0.01 < scores[yes] <= 1


class TestDeciding:
    """With the model's part given, so that each rule is met for certain."""

    @pytest.fixture
    def decide(self, vocabulary):
        def decide(expect, first, answers=None, hinted="", language="en", confidence=0.4):
            class Given:
                languages = (language,)

                async def score(self, texts, hints, language):
                    return answers or {}

                async def decode_hinted(self, hints, language):
                    tokens = vocabulary.tokens_of(hinted, language)
                    return Decoding(tokens, 0, finished=True), [0.9] * len(tokens)

            asked = replace(request("yes", expect), chinese_script="traditional")
            heard = Transcript(first, language, confidence)
            transcript = alone(SecondHearing(vocabulary, Given(), asked, expect, heard).transcript())
            return transcript.text, round(transcript.confidence, 2)

        return decide

    def test_a_close_choice_has_low_confidence(self, decide):
        assert decide(DIGITS, "Fine.", {"Five": 0.5, "Nine": 0.45}) == ("5", 0.26)
        assert decide(YES_NO, "No.", {"Yes": 0.6}) == ("Yes.", 0.36)

    def test_doubt_between_spellings_is_no_doubt(self, decide):
        assert decide(DIGITS, "for", {"Four": 0.5, "4": 0.45}) == ("4", 0.95)
        assert decide(YES_NO, "Yet.", {"Yes": 0.5, "Yeah": 0.45}) == ("Yes.", 0.95)

    def test_a_surer_first_hearing_stands(self, decide):
        assert decide(DIGITS, "Fine.", {"Five": 0.7}, confidence=0.8) == ("Fine.", 0.8)
        assert decide(DIGITS, "Hey.", {"Eight": 0.4}, confidence=0.6) == ("8", 0.4)

    def test_an_answer_is_not_cut_out_of_a_longer_one(self, decide):
        assert decide(YES_NO, "Not sure.", {"Sure": 0.9}) == ("Not sure.", 0.4)
        assert decide(YES_NO, "不对。", {"对": 0.9}, language="zh") == ("不对。", 0.4)
        assert decide(DIGITS, "6 6", {"Six": 0.9}, hinted="Six.") == ("66", 0.2)

    def test_homophones_in_a_string_are_mended(self, decide):
        assert decide(DIGITS, "for to six", hinted="Four. Two. Six.") == ("426", 0.9)
        assert decide(DIGITS, "I have two questions", hinted="Two.") == ("I have two questions", 0.4)

    def test_chinese_answers(self, decide):
        assert decide(DIGITS, "要。", {"幺": 0.5, "一": 0.3}, language="zh") == ("1", 0.8)
        assert decide(DIGITS, "要两三零。", hinted="幺。两。三。零。", language="zh") == ("1230", 0.9)
        assert decide(YES_NO, "队。", {"对": 0.8}, language="zh") == ("對。", 0.8)
