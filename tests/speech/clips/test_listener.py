import asyncio
from dataclasses import replace

from auricle.speech.clips import Clip
from auricle.speech.clips.listener import Listener, cached_words
from tests.recordings import CLIPS, scene, spoken
from tests.speech.clips.making import recorded


def listener(engine, requests=None, **capabilities):
    async def transcribe(request):
        if requests is not None:
            requests.append(request)
        return await asyncio.to_thread(engine.transcribe, request)

    return Listener(transcribe, replace(engine.capabilities, **capabilities))


async def test_a_clip_is_aligned_once_for_each_text(base_engine, tmp_path):
    clip, requests = recorded("order", 24_000), []
    counted = listener(base_engine, requests)
    words = await cached_words(clip, counted, tmp_path, "base")
    assert " ".join(word.text for word in words) == clip.text
    assert (await cached_words(clip, counted, tmp_path, "base"), len(requests)) == (words, 1)
    next(tmp_path.iterdir()).write_text("[{")
    assert await cached_words(clip, counted, tmp_path, "base") == words
    shouted = await cached_words(replace(clip, text=clip.text.upper()), counted, tmp_path, "base")
    assert shouted[-1].text == "COFFEES."


async def test_a_clip_longer_than_the_engine_takes_is_aligned_in_parts(base_engine):
    text = f"{CLIPS['order'].text} {CLIPS['weather'].text}"
    words = await listener(base_engine).align(
        Clip.from_samples(text, scene(1, "order", 28, "weather"), 16_000)
    )
    assert " ".join(word.text for word in words) == text
    order_ends_ms = 1_000 + len(spoken("order")) / 16
    assert abs(words[7].end_ms - order_ends_ms) < 300
    assert abs(words[8].start_ms - order_ends_ms - 28_000) < 300


async def test_times_are_never_made_up(base_engine):
    assert await listener(base_engine, alignment=False).align(recorded("yes")) is None
    assert await listener(base_engine).align(replace(recorded("yes"), text="[door bell]")) is None
