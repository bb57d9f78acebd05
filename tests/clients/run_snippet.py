"""Runs the snippet on stdin among the client libraries. If it makes an `stt`, plays call.wav to that."""

import asyncio
import os
import sys
import wave

RATE, FRAME_BYTES = 16_000, 640


def frames():
    with wave.open("call.wav") as file:
        audio = file.readframes(file.getnframes())
    return [audio[start : start + FRAME_BYTES] for start in range(0, len(audio), FRAME_BYTES)]


async def drive_pipecat(stt):
    from pipecat.frames import frames as f
    from pipecat.tests.utils import SleepFrame, run_test

    audio = [part for frame in frames() for part in (f.InputAudioRawFrame(frame, RATE, 1), SleepFrame(0.02))]
    speech, quiet = audio[:-160], audio[-160:]
    turn = [SleepFrame(1), f.VADUserStartedSpeakingFrame(), *speech, f.VADUserStoppedSpeakingFrame(), *quiet]
    downstream, upstream = await run_test(stt, frames_to_send=[*turn, SleepFrame(2)])
    assert not [frame for frame in upstream if isinstance(frame, f.ErrorFrame)], upstream
    print(*(frame.text for frame in downstream if isinstance(frame, f.TranscriptionFrame)))


async def drive_livekit(stt):
    from livekit import rtc
    from livekit.agents.stt import SpeechEventType
    from livekit.agents.utils import http_context

    audio = [rtc.AudioFrame(frame, RATE, 1, len(frame) // 2) for frame in frames()]
    if not stt.capabilities.streaming:
        print((await stt.recognize(audio)).alternatives[0].text)
        return
    async with http_context.open(), stt.stream() as stream:
        for frame in audio:
            stream.push_frame(frame)
            await asyncio.sleep(0.02)
        seen = set()
        async for event in stream:
            seen.add(event.type)
            if event.type == SpeechEventType.FINAL_TRANSCRIPT:
                print(event.alternatives[0].text)
                break
        assert SpeechEventType.INTERIM_TRANSCRIPT in seen


names = {"KEY": os.environ["AURICLE_API_KEY"]}
exec(sys.stdin.read(), names)
if stt := names.get("stt"):
    asyncio.run((drive_pipecat if type(stt).__module__.startswith("pipecat") else drive_livekit)(stt))
