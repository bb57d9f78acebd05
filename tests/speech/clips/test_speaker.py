import asyncio
import sys

import numpy as np
import pytest

from auricle.speech.clips import Clip, Conversation, pause
from auricle.speech.clips.source import READ_AHEAD, import_source
from auricle.speech.clips.speaker import Speaker
from auricle.speech.errors import AuricleError
from auricle.speech.events import Held
from auricle.speech.settings import Settings
from tests.speech.clips.making import library, tone
from tests.stores import decision

TEXTS = {"hello": "Hello.", "bye": "Bye.", "hm": "Hm.", "wait": "One moment.", "sorry": "Sorry."}
ROLES = {"default": "hello", "fallback": "sorry", "fillers": ["hm", "wait"]}


def speaker(source=None, roles=ROLES, **settings):
    clips = library(TEXTS, rules=[{"phrases": ["goodbye"], "clip": "bye"}], **roles)
    return Speaker(clips, source, Settings(**settings))


def asking(content="Anything?", role="user", voice=None):
    return Conversation([{"role": "user", "content": "Goodbye"}, {"role": role, "content": content}], voice)


async def texts(speaker, conversation=None):
    return [piece.text async for piece in speaker.reply(conversation or asking(), 16_000) if piece.text]


async def echo(conversation, clips):
    yield tone(conversation.text)


@pytest.mark.parametrize(
    ("conversation", "alone", "with_source"),
    [
        (asking("Goodbye", voice="WAIT"), "One moment.", "One moment."),
        (asking("Goodbye", voice="alloy"), "Bye.", "Bye."),
        (asking([{"type": "image_url"}, {"type": "text", "text": "Goodbye"}]), "Bye.", "Bye."),
        (asking("A result.", "tool"), "Bye.", "Bye."),
        (asking("Sorry, bye!", "assistant"), "Sorry, bye!", "Sorry, bye!"),
        (asking("Goodbye", "assistant"), "Hello.", "Goodbye"),
        (asking("Sorry.", voice="../sorry"), "Hello.", "Sorry."),
    ],
)
async def test_what_is_chosen(conversation, alone, with_source):
    assert await texts(speaker(), conversation) == [alone]
    assert await texts(speaker(echo), conversation) == [with_source]


async def test_with_nothing_to_say_the_reply_fails():
    with pytest.raises(AuricleError, match="No clip fits"):
        await texts(speaker(roles={}))


async def test_fillers_take_turns_to_cover_a_slow_source():
    async def slow(conversation, clips):
        await ready.wait()
        yield clips["bye"]

    voice = speaker(slow, voice_filler_after_ms=1)
    for filler in ("Hm.", "One moment.", "Hm."):
        ready, pieces = asyncio.Event(), voice.reply(asking(), 16_000)
        assert (await anext(pieces)).text == filler
        ready.set()
        assert [piece.text async for piece in pieces] == ["", "Bye."]


@pytest.mark.parametrize(
    ("then", "logged"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: "text", "yields Clip objects"),
        (lambda: Clip("Odd.", b"abc", 16_000), "odd length"),
        (lambda: Clip("A file.", b"RIFF" + bytes(100), 16_000), "WAV header"),
        (lambda: pause(300_000), "longer than 300 s"),
    ],
)
async def test_the_fallback_follows_what_a_failed_source_has_said(caplog, then, logged):
    async def failing(conversation, clips):
        yield clips["hello"]
        yield then()

    assert await texts(speaker(failing)) == ["Hello.", "Sorry."]
    assert logged in caplog.text


async def test_a_source_that_cancels_itself_has_failed():
    async def cancelled(conversation, clips):
        raise asyncio.CancelledError
        yield

    assert await texts(speaker(cancelled)) == ["Sorry."]


async def test_audio_without_a_transcript_is_not_played():
    assert await texts(speaker(echo), asking("")) == ["Sorry."]


async def test_a_stuck_source_is_stopped_and_without_a_fallback_the_reply_fails():
    stopped = asyncio.Event()

    async def stuck(conversation, clips):
        try:
            yield await asyncio.Future()
        finally:
            stopped.set()

    with pytest.raises(AuricleError, match="gave nothing"):
        await texts(speaker(stuck, roles={}, voice_timeout_s=0.01))
    await stopped.wait()


async def test_a_source_runs_only_so_far_ahead_and_closing_frees_its_place():
    made, stopped = [], asyncio.Event()

    async def endless(conversation, clips):
        try:
            while True:
                made.append(clips["hm"])
                yield made[-1]
        finally:
            stopped.set()

    voice = speaker(endless, max_replies=1)
    pieces = voice.reply(asking(), 16_000)
    await anext(pieces)
    with pytest.raises(AuricleError, match="limit"):
        await texts(voice)
    await pieces.aclose()
    await stopped.wait()
    assert len(made) <= READ_AHEAD + 2
    assert await texts(voice, asking("Goodbye")) == ["Bye."]


async def test_audio_that_comes_in_small_pieces_is_resampled_as_a_whole():
    whole = tone("Aah.", rate=22_050)

    async def trickle(conversation, clips):
        for start in range(0, len(whole.pcm), 202):
            yield Clip("" if start else whole.text, whole.pcm[start : start + 202], whole.rate_hz)

    pcm = b"".join([piece.pcm async for piece in speaker(trickle).reply(asking(), 16_000)])
    np.testing.assert_allclose(np.frombuffer(pcm, "<i2"), np.frombuffer(whole.pcm_at(16_000), "<i2"), atol=1)


def test_a_source_is_imported_from_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "shop_voice.py").write_text(
        "async def reply(c, clips): yield\nasync def plain(c, clips): ..."
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    assert import_source("shop_voice:reply").__name__ == "reply"
    faults = {
        "shop_voice:plain": "that yields",
        "shop_voice:other": "AttributeError",
        "shop_voice.py": "package.module:function",
        "no_such_voice:reply": "not installed",
    }
    for path, fault in faults.items():
        with pytest.raises(AuricleError, match=fault):
            import_source(path)


async def test_no_rule_answers_a_held_final():
    held = Conversation(asking("Goodbye").messages, decision=decision("a", Held))
    assert await texts(speaker(echo), held) == ["Goodbye"]
