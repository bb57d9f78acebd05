"""The server's voice: a speaker whose clips the transcriber has timed."""

import asyncio
from uuid import uuid4

from ray.serve.handle import DeploymentHandle

from ...speech.clips.listener import Listener, cached_words
from ...speech.clips.loader import load_library
from ...speech.clips.source import import_source
from ...speech.clips.speaker import Speaker
from ...speech.engines import Request, Transcript
from ...speech.errors import AuricleError
from ...speech.jobs import Job, Result
from ...speech.logs import log
from ...speech.settings import Settings

ALIGNMENT_WAIT_S = 20  # A large library is served before all of it has word times.


class Voice(Speaker):
    _aligning: asyncio.Task[None]

    @classmethod
    async def start(cls, settings: Settings, transcriber: DeploymentHandle) -> Voice | None:
        """None if the settings give it nothing to say."""
        clips = await asyncio.to_thread(load_library, settings)
        source = import_source(settings.voice_source) if settings.voice_source else None
        if not (clips or source):
            return None
        voice = cls(clips, source, settings)
        if clips:
            voice._aligning = asyncio.create_task(voice._align(await _listener(transcriber)))
            await asyncio.wait([voice._aligning], timeout=ALIGNMENT_WAIT_S)
        return voice

    async def _align(self, listener: Listener) -> None:
        settings = self._settings
        folder, model = settings.cache_dir / "clip-words", f"{settings.engine} {settings.model}"
        for name, clip in list(self.clips.items()):
            try:
                self.clips.set_words(name, await cached_words(clip, listener, folder, model))
            except Exception as error:
                log("warning", "clip.not_aligned", clip=name, cause=str(error))


async def _listener(transcriber: DeploymentHandle) -> Listener:
    async def transcribe(request: Request) -> Transcript:
        result: Result = await transcriber.run.remote(Job(uuid4().hex, "batch", request))
        if result.transcript is None:
            raise AuricleError("recognition_failed", result.error)
        return result.transcript

    return Listener(transcribe, await transcriber.capabilities.remote())
