"""Streams a 16-bit WAV file to a running server: `python examples/captions.py FILE [URL]`."""

import asyncio
import sys
import wave

from auricle.client import Contract, Session, connect, events


async def speak(session: Session, file: wave.Wave_read) -> None:
    while audio := file.readframes(file.getframerate() // 50):
        await session.send(audio)
        await asyncio.sleep(0.02)
    await session.close()


async def main(path: str, url: str = "http://127.0.0.1:8000") -> None:
    with wave.open(path) as file:
        contract = Contract(
            codec="pcm_s16le", sample_rate_hz=file.getframerate(), channels=file.getnchannels()
        )
        async with connect(url, contract) as session, asyncio.TaskGroup() as tasks:
            tasks.create_task(speak(session, file))
            async for event in session:
                match event:
                    case events.Partial():
                        print("…", event.text)
                    case events.Final():
                        print(event.text)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
