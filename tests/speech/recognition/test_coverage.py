from dataclasses import replace

import pytest

from auricle.speech.engines import Transcript, Word
from auricle.speech.recognition.coverage import Covered
from tests.passes import alone
from tests.speech.recognition.scripted import Scripted, speech, words

ENGLISH, CHINESE = "Send it over today.", "请快一点。"


def hear(request, *answers):
    engine = Scripted(*answers)
    heard = alone(Covered(engine).open().read(request))
    assert not engine.answers
    return heard, engine.requests


def test_speech_after_the_last_word_is_heard_in_any_language_and_both_parts_count():
    tail = words(CHINESE, 0.5, language="zh")
    heard, (_, again) = hear(speech(2_400, previous_language="en"), words(ENGLISH, 0.95), tail)
    assert (heard.text, heard.confidence, heard.unheard_ms) == (f"{ENGLISH} {CHINESE}", 0.475, 0)
    assert [word.start_ms for word in heard.words] == list(range(0, 2_400, 300))
    assert (again.previous_language, len(again.audio)) == (None, 16 * 1_200)


def test_speech_that_a_stretched_first_word_hides_is_heard():
    late = words(ENGLISH, start_ms=2_000)
    stretched = replace(late, words=(Word("Send", 0, 2_300, 0.9), *late.words[1:]))
    heard, _ = hear(speech(3_200), stretched, words(CHINESE, language="zh"))
    assert heard.text == CHINESE + ENGLISH
    assert (times := [word.start_ms for word in heard.words]) == sorted(times)


@pytest.mark.parametrize("found", [Transcript(""), words("Ha ha.", 0.1), words("over today")])
def test_speech_that_gives_no_new_and_likely_words_is_reported(found):
    heard, _ = hear(speech(2_400), words(ENGLISH), found)
    assert (heard.text, heard.unheard_ms) == (ENGLISH, 1_050)


def test_figures_cover_the_words_that_they_stand_for():
    assert hear(speech(1_800), words("$89."))[0].unheard_ms == 0


def test_a_dictated_number_covers_its_pauses():
    number = Transcript("4155", words=(Word("4155", 0, 6_000, 0.9),))
    assert hear(speech(6_000), number)[0].unheard_ms == 0


def test_a_word_that_was_cut_tight_is_heard_with_silence_around_it_and_keeps_its_times():
    heard, (padded,) = hear(speech(300), words("Five.", start_ms=280))
    assert (len(padded.audio), padded.audio[: 16 * 300].any()) == (16 * 800, False)
    assert [(word.start_ms, word.end_ms) for word in heard.words] == [(0, 280)]


def test_words_are_given_only_on_request():
    assert hear(speech(1_200, word_timestamps=False), words(ENGLISH))[0].words is None
