"""Forced alignment with real models."""

import pytest

from auricle.speech.engines import Request
from auricle.speech.errors import AuricleError
from benchmarks.corpus import RATE
from tests.recordings import CLIPS, corpus, scene, silence, spoken


def test_the_text_comes_back_unchanged_with_the_times_of_its_words(engine):
    text = "what is the WEATHER like in London today...  Please send my package before Friday morning"
    audio = scene(1, "weather", 1.5, "delivery", 0.5)
    transcript = engine.transcribe(Request(audio, known_text=text))
    words = transcript.words
    assert (transcript.text, transcript.language) == (text, "en")
    assert [word.text for word in words] == text.split()
    first_end_ms = 1000 + len(spoken("weather")) * 1000 / RATE
    assert (words[0].start_ms, words[7].end_ms, words[8].start_ms, words[-1].end_ms) == pytest.approx(
        (1000, first_end_ms, first_end_ms + 1500, len(audio) * 1000 / RATE - 500), abs=350
    )


def test_the_wrong_text_has_low_confidence(engine):
    right, wrong = (
        engine.transcribe(Request(spoken("weather"), known_text=CLIPS[name].text)).confidence
        for name in ("weather", "delivery")
    )
    assert wrong < 0.1 < 0.6 < right


def test_chinese_is_timed_by_the_character_in_either_script(engine):
    clip = next(clip for clip in corpus("mandarin") if clip.text == "加强电话销售过程管理")
    text = "加強電話銷售，過程管理。"
    transcript = engine.transcribe(Request(scene(1, clip.audio()), known_text=text))
    starts = [word.start_ms for word in transcript.words]
    assert (transcript.language, "".join(word.text for word in transcript.words)) == ("zh", text)
    assert len(set(starts)) == 10
    assert 1000 <= starts[0] < starts[-1] == max(starts)


@pytest.mark.parametrize(("seconds", "text"), [(0, "yes"), (1, "word " * 40), (30, "a " * 444)])
def test_too_much_text_is_refused(onnx, seconds, text):
    with pytest.raises(AuricleError) as refusal:
        onnx.transcribe(Request(silence(seconds), known_text=text))
    assert refusal.value.code == "text_too_long"


def test_the_longest_text_fits(engines):
    engine = engines("faster-whisper")
    assert len(engine.transcribe(Request(silence(30), known_text="a " * 443)).words) == 443


@pytest.mark.parametrize("text", ["", " … "])
def test_a_text_without_words_has_none(onnx, text):
    assert onnx.transcribe(Request(spoken("yes"), known_text=text)).words == ()
