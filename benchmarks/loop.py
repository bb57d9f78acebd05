"""From the end of speech to the reply, and from speaking over it to its stop.

python -m benchmarks.loop CORPUS
"""

import argparse
import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

import numpy as np

from auricle.client import Contract, connect, events
from auricle.speech.audio.codecs import encode_mulaw
from auricle.speech.clips import Clip, ClipLibrary, Conversation
from auricle.speech.clips.clip import to_pcm

from .corpus import RATE, read_clips
from .live import script
from .protocols import encoded, open_socket, twilio_headers
from .server import Server

Times = dict[str, list[float]]  # When each "media" and "clear" came, in seconds since the call began.


async def hum(conversation: Conversation, clips: ClipLibrary) -> AsyncIterator[Clip]:
    """A reply that is still playing when the caller's next utterance begins."""
    yield Clip.from_samples("[hum]", 0.1 * np.sin(np.arange(20 * RATE, dtype=np.float32) / 10), RATE)


async def timed(
    send: Callable[[bytes], Awaitable[None]], replies: AsyncIterator[str], audio: np.ndarray, rate: int
) -> Times:
    times: Times = {"media": [], "clear": []}

    async def listen() -> None:
        async for kind in replies:
            times[kind].append(time.monotonic() - began)

    listener, began = asyncio.create_task(listen()), time.monotonic()
    for number, start in enumerate(range(0, len(audio), rate // 50), 1):
        await asyncio.sleep(began + number / 50 - time.monotonic())
        await send(to_pcm(audio[start : start + rate // 50]))
    listener.cancel()
    return times


async def native(server: Server, audio: np.ndarray) -> Times:
    kinds = {events.ReplyAudio: "media", events.ReplyClear: "clear"}
    async with connect(
        server.url, Contract(codec="pcm_s16le", sample_rate_hz=RATE), reply_rate_hz=RATE
    ) as session:
        return await timed(
            session.send, (kinds[type(e)] async for e in session if type(e) in kinds), audio, RATE
        )


async def twilio(server: Server, audio: np.ndarray) -> Times:
    async def send(pcm: bytes) -> None:
        await socket.send(json.dumps({"event": "media", "media": {"payload": encoded(encode_mulaw(pcm))}}))

    async with open_socket(server, "/v1/twilio", twilio_headers(server)) as socket:
        start = {"callSid": "CA", "streamSid": "MZ", "customParameters": {"reply": "true"}}
        await socket.send(json.dumps({"event": "start", "start": start}))
        return await timed(send, (json.loads(message)["event"] async for message in socket), audio, 8_000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    clips = read_clips(corpus / "commands")[::5] + read_clips(corpus / "telephone")[::10]
    with Server(voice_source="benchmarks.loop:hum", twilio_auth_token="token") as server:
        for protocol, rate in ((native, RATE), (twilio, 8_000)):
            audio, spans = script(clips, rate)
            times = asyncio.run(protocol(server, audio))
            replies = [next((at for at in times["media"] if at > end), np.inf) - end for _, end in spans]
            stops = [
                next((at for at in times["clear"] if at > start - 0.5), np.inf) - start
                for start, _ in spans[1:]
            ]
            for label, seconds in (
                ("reply after speech ends", replies),
                ("stop after it starts", stops),
            ):
                figures = f"median {np.median(seconds):.2f} s, most {max(seconds):.2f} s"
                print(f"{protocol.__name__}, {label}: {figures}")


if __name__ == "__main__":
    main()
