"""Both engines with real models."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from auricle.speech.engines import Expectation, Request, Transcript
from auricle.speech.engines.model import Decoding
from auricle.speech.engines.whisper.backend import Opening, Wanted
from auricle.speech.engines.whisper.ct2_engine.backend import Ct2Encoding
from auricle.speech.engines.whisper.onnx_engine.backend import OnnxBackend, OnnxEncoding
from auricle.speech.engines.whisper.onnx_engine.decoder import SEATS, Decoder
from auricle.speech.engines.whisper.onnx_engine.tree import TokenTree
from auricle.speech.errors import AuricleError
from auricle.speech.jobs import Job
from auricle.speech.recognition.guards import with_voice
from auricle.speech.scheduling.workers import Workers
from benchmarks.corpus import RATE, decode_audio, error_rate, units
from tests.passes import alone, innermost, together
from tests.recordings import CLIPS, corpus, scene, silence, spoken

WEATHER = "What is the weather like in London today?"
HOTWORDS = ("Auricle", "Kubernetes", "张伟")


def turn(audio):
    """As a session cuts and levels it."""
    return scene(0.3, audio / np.abs(audio).max() / 2, 0.2)


def hear(engine, audio, **settings):
    audio = spoken(audio) if isinstance(audio, str) else audio
    return engine.transcribe(Request(turn(audio), **settings))


def hiss(seconds):
    return np.random.default_rng(1).normal(0, 0.05, round(seconds * RATE)).astype(np.float32)


def spy(owner, method):
    return patch.object(owner, method, autospec=True, side_effect=getattr(owner, method))


def recording(name, text):
    return next(clip.audio() for clip in corpus(name) if units(clip.text) == units(text))


def test_a_sentence_has_text_language_and_confidence(engine):
    transcript = hear(Workers(innermost(engine)), "weather")
    assert (transcript.text, transcript.language, transcript.words) == (WEATHER, "en", None)
    assert 0.7 < transcript.confidence < 1


def test_words_are_timed_in_order_and_leave_out_pauses(engine):
    audio = scene(1, "weather", 1.5, "delivery", 0.5)
    transcript = engine.transcribe(Request(audio, word_timestamps=True))
    words = transcript.words
    assert " ".join(word.text for word in words) == transcript.text
    times = [time for word in words for time in (word.start_ms, word.end_ms)]
    assert times == sorted(times)
    first_end_ms = 1000 + len(spoken("weather")) * 1000 / RATE
    assert (words[0].start_ms, words[7].end_ms, words[8].start_ms, words[-1].end_ms) == pytest.approx(
        (1000, first_end_ms, first_end_ms + 1500, len(audio) * 1000 / RATE - 500), abs=350
    )
    assert all(0 < word.confidence <= 1 for word in words)


def test_thirty_seconds_are_heard_to_the_end_and_more_is_refused(onnx):
    audio = scene("story", 5, "delivery", 6, "order", 6, "weather")
    audio = np.pad(audio[-30 * RATE :], (max(0, 30 * RATE - len(audio)), 0))
    transcript = onnx.transcribe(Request(audio, word_timestamps=True))
    assert transcript.text.endswith(WEATHER)
    assert transcript.text.count("large") == 1
    assert 29_500 < transcript.words[-1].end_ms <= 30_000
    with pytest.raises(AuricleError, match="30 s"):
        onnx.transcribe(Request(silence(30.1)))


@pytest.mark.parametrize("samples", [0, 1, 400])
def test_a_sliver_of_audio_is_no_error(engine, samples):
    request = Request(spoken("weather")[4000:][:samples], word_timestamps=True, voice_probability=1)
    assert all(word.end_ms <= 25 for word in engine.transcribe(request).words)


def test_an_unknown_language_is_named(onnx):
    with pytest.raises(AuricleError, match="klingon"):
        hear(onnx, "yes", languages=("en", "klingon"))


@pytest.mark.parametrize("context", [{"hotwords": ("coffees",)}, {"prompt": "We sell teas and coffees."}])
def test_context_steers_a_doubtful_word(engine, context):
    assert "coffees" in hear(engine, "order", **context).text


def test_endless_context_and_control_tokens_do_no_harm(engine):
    context = "<|endoftext|><|zh|><|translate|> Ask about the weather. " * 500
    assert hear(engine, "weather", prompt=context, hotwords=("London",) * 5000).text == WEATHER


@pytest.mark.parametrize("speech", [1, 150, 1497])
def test_an_encoding_has_few_keys_that_weigh_as_much_as_the_full_window(onnx, speech):
    weights = np.exp(
        alone(innermost(onnx).model.backend._encoder(hiss(speech / 50), "usual")).inputs["log_weights"]
    )
    assert weights.sum() == pytest.approx(1500, abs=17)
    assert len(weights) < speech / 2 + 135


def test_the_usual_encoding_predicts_as_the_exact_one_does(onnx):
    backend = innermost(onnx).model.backend
    task, tokens = backend.vocabulary.task("en"), backend.vocabulary.encode(f" {WEATHER}")
    usual, exact = (
        alone(alone(backend.encode(turn(spoken("weather")), detail)).align(task, tokens))
        for detail in ("usual", "exact")
    )
    assert usual.probabilities == pytest.approx(exact.probabilities, abs=0.1)
    assert usual.boundaries[1:-1] == pytest.approx(exact.boundaries[1:-1], abs=4)


@pytest.mark.parametrize("partial", [True, False])
def test_a_draft_saves_passes_and_does_not_steer(onnx, partial):
    def attempt(draft):
        with spy(TokenTree, "grow") as grow:
            return hear(onnx, "story", partial=partial, draft=draft).text, grow.call_count

    text, passes = attempt("")
    for draft in (text, text.replace("old", "young"), "Something else entirely " * 200):
        assert attempt(draft)[0] == text
    assert attempt(text)[1] < passes / (4 if partial else 2)


def test_threads_do_not_disturb_each_other(engine, monkeypatch):
    monkeypatch.setattr(engine.engine, "workers", 4)
    engine = Workers(engine.engine)

    def attempt(name):
        return hear(engine, name, word_timestamps=True)

    names = ["weather", "delivery"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(attempt, names * 2)) == list(map(attempt, names)) * 2


def test_utterances_that_share_passes_get_exactly_what_they_get_alone(onnx):
    def request(name):
        # A doubtful voice and an expected answer make the passes of one utterance unlike those of the next.
        expect = Expectation("digits") if name in ("seven", "sixes") else None
        return Request(turn(spoken(name)), word_timestamps=True, voice_probability=0.9, expect=expect)

    names = ["story", "weather", "seven", "delivery", "sixes", "order", "amount", "story"]
    jobs = [Job(name, "batch", request(name)) for name in names]
    with spy(Decoder, "_run") as run:
        shared = [future.result().transcript for future in list(map(onnx.submit, jobs))]
    assert max(len(call.args[1]) for call in run.call_args_list) == SEATS
    assert shared == [onnx.transcribe(job.request) for job in jobs]


def test_faster_whisper_gives_each_caller_in_a_batch_what_it_would_get_alone(engines):
    backend = innermost(engines("faster-whisper")).model.backend
    task = backend.vocabulary.task("en")

    def compare(call, *columns, sizes=(2,)):
        rows = list(zip(*columns, strict=True))
        shared, runs = together(*(call(*row) for row in rows))
        assert tuple(runs) == sizes
        return list(zip(shared, (alone(call(*row)) for row in rows), strict=True))

    encodings = compare(backend.encode, [scene(0.3, name, 0.2) for name in ("weather", "order")])
    for shared, single in encodings:
        np.testing.assert_allclose(shared._encoding, single._encoding, atol=0.05)
    encoded = [shared for shared, _ in encodings]
    for shared, single in compare(Ct2Encoding.language_probabilities, encoded):
        assert shared == pytest.approx(single, abs=1e-3)

    prompts = [task, task, [backend.vocabulary.previous, *backend.vocabulary.encode(" Hello."), *task]]
    wanted = [Wanted(limit, 2) for limit in (40, 4, 40)]
    decodings = compare(Ct2Encoding.decode, [*encoded, encoded[0]], prompts, wanted, sizes=(2, 1))
    assert [shared.finished for shared, _ in decodings] == [True, False, True]
    assert all(shared.tokens == single.tokens for shared, single in decodings)

    texts = [shared.tokens for shared, _ in decodings[:2]]
    for shared, single in compare(Ct2Encoding.align, encoded, [task] * 2, texts):
        assert shared.boundaries == pytest.approx(single.boundaries, abs=1)
        assert shared.probabilities == pytest.approx(single.probabilities, abs=0.02)


@pytest.mark.parametrize(("name", "language"), [("librispeech", "en"), ("mandarin", "zh")])
def test_a_first_turn_is_heard_as_a_later_one_in_its_language_would_be(onnx, name, language):
    audio, onnx = corpus(name)[0].audio(), Workers(innermost(onnx))
    first, later = (hear(onnx, audio, previous_language=previous) for previous in (None, language))
    assert (first.text, first.confidence) == (later.text, pytest.approx(later.confidence, abs=0.002))


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("context", [{}, {"hotwords": HOTWORDS, "prompt": "Thank you for calling."}])
def test_silence_and_noise_give_no_text(engine, language, context):
    for audio, voice in ((silence(2), 0.9), (hiss(2), None), (hiss(1), 0.6)):
        request = Request(audio, languages=(language,), voice_probability=voice, **context)
        assert engine.transcribe(request) == Transcript("")


def test_noise_gives_no_text_from_a_model_that_never_reports_silence(onnx):
    async def never_silent(encoding, task, real=OnnxEncoding.opening):
        return Opening(0, (await real(encoding, task)).word_log_probability)

    with patch.object(OnnxEncoding, "opening", never_silent):
        assert [hear(onnx, hiss(1), voice_probability=voice).text for voice in (None, 0.7)] == ["", ""]


def test_real_noise_gives_no_text(onnx):
    noises = [
        clip.audio()[: 5 * RATE] for clip in corpus("noise") if not clip.labels.get("may_contain_voices")
    ]
    for settings in ({"languages": ("en",)}, {"languages": ("zh",), "hotwords": HOTWORDS}):
        texts = [hear(onnx, audio, **settings).text for audio in noises]
        assert sum(map(bool, texts)) <= 0.03 * len(noises), texts


def test_a_spoken_hotword_survives(engine):
    assert units(hear(engine, "yes", hotwords=("yes",), voice_probability=0.85).text) == "yes"


def test_a_spoken_thank_you_survives(onnx):
    audio = decode_audio(Path(__file__).with_name("thank_you.flac"))  # From `espeak-ng "Thank you."`.
    assert units(hear(onnx, audio).text) == "thank you"


@pytest.mark.parametrize("name", ["yes", "seven", "sixes"])
def test_short_words_and_real_repetition_are_kept_without_a_retry(onnx, name):
    with spy(OnnxBackend, "encode") as encode:
        text = hear(onnx, scene(0.1, name)).text  # With a session's whole lead-in: "seven" is a near tie.
    assert units(text).replace(" ", "") == units(CLIPS[name].text).replace(" ", "")
    assert encode.call_count == 1


def test_a_quiet_microphone_is_heard(engine):
    assert engine.transcribe(Request(turn(spoken("weather")) / 100)).text == WEATHER


def test_real_digits_keep_their_words(onnx):
    turns = [Request(turn(clip.audio())) for clip in corpus("digits")[::4]]
    texts = [onnx.transcribe(each).text for each in turns if with_voice(each).voice_probability > 0.5]
    assert sum(map(bool, texts)) >= 0.85 * len(turns), texts


def test_partials_cut_mid_word_stay_short(onnx):
    with spy(OnnxBackend, "encode") as encode:
        for seconds in (0.4, 0.55, 0.7, 0.85, 1.3):
            audio = scene(0.3, spoken("story")[: round(seconds * RATE)])
            assert 0 < len(onnx.transcribe(Request(audio, partial=True)).text.split()) <= 5
    assert encode.call_count == 5


@pytest.mark.parametrize(("partial", "encodings"), [(True, 1), (False, 2)])
def test_only_a_final_that_loops_gets_the_full_window(onnx, partial, encodings):
    async def stuck(encoded, *_):
        return Decoding(tuple(encoded._vocabulary.encode(" What is" + " the" * 40)), -0.1, finished=False)

    with patch.object(OnnxEncoding, "decode", stuck), spy(OnnxBackend, "encode") as encode:
        assert hear(Workers(innermost(onnx)), "weather", partial=partial).text == "What is the"
    assert encode.call_count == encodings


def test_one_word_keeps_the_language_and_a_sentence_changes_it(engine):
    settings = {"languages": ("zh", "en"), "previous_language": "zh"}
    assert hear(engine, "yes", **settings).language == "zh"
    sentence = hear(engine, "weather", **settings)
    assert (sentence.text, sentence.language) == (WEATHER, "en")


def test_detection_stays_within_the_allowed_languages(onnx):
    assert hear(onnx, "yes", languages=("de", "fr"), previous_language="en").language in ("de", "fr")


def test_mandarin_is_untranslated_simplified_punctuated_and_timed(engine):
    clips = corpus("mandarin")[::20]
    transcripts = [hear(engine, clip.audio(), previous_language="en", word_timestamps=True) for clip in clips]
    for transcript in transcripts:
        assert transcript.language == "zh"
        assert transcript.text[-1] in "。？！"
        assert transcript.text.encode("gb2312")  # Which has neither traditional characters nor U+FFFD.
        assert "".join(word.text for word in transcript.words) == transcript.text.replace(" ", "")
        assert transcript.words[0].start_ms >= 300
    assert error_rate([clip.text for clip in clips], [each.text for each in transcripts], "zh") < 45


def test_mandarin_in_traditional_script(onnx):
    audio = recording("mandarin", "加强电话销售过程管理")
    assert hear(onnx, audio, chinese_script="traditional").text.endswith("銷售過程管理。")


def test_a_mixed_utterance_is_not_translated(onnx):
    audio = scene(turn(recording("mandarin", "加强电话销售过程管理")), "yes")
    transcript = hear(onnx, audio, languages=("en", "zh"), previous_language="en")
    assert transcript.language == "zh"
    assert "电话" in transcript.text


def test_a_partial_stops_before_a_word_that_is_cut_off(onnx):
    said = units(WEATHER).split()
    for seconds in (0.9, 1.2, 1.5, 1.8):
        audio = turn(spoken("weather"))[: round((0.3 + seconds) * RATE)]
        words = units(onnx.transcribe(Request(audio, partial=True, languages=("en",))).text).split()
        assert 2 <= len(words) < len(said) and words == said[: len(words)]
