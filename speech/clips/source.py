"""Running the user's own voice model or agent."""

import asyncio
import inspect
import pkgutil
import re
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import soxr

from ..errors import AuricleError
from ..plugins import search_working_directory
from .clip import Clip, bad_clip, check_length, to_pcm
from .library import ClipLibrary
from .speech import Conversation, Speech

Source = Callable[[Conversation, ClipLibrary], AsyncGenerator[Clip]]
READ_AHEAD = 64  # Pieces. The limit on a reply's length bounds their size.


def find_source(path: str) -> None:
    """Runs none of the user's code, which may load a model."""
    search_working_directory()
    if not re.fullmatch(r"\w+(\.\w+)*:[\w.]+", path):
        raise AuricleError("bad_settings", f"The voice source {path} is not like package.module:function.")
    if find_spec(package := re.split("[.:]", path)[0]) is None:
        raise AuricleError(
            "bad_settings", f"The voice source {package} is not installed, nor in {Path.cwd()}."
        )


def import_source(path: str) -> Source:
    find_source(path)
    try:
        source = pkgutil.resolve_name(path)
    except Exception as error:
        raise AuricleError(
            "bad_settings", f"The voice source {path} cannot be imported: {type(error).__name__}: {error}"
        ) from error
    if not inspect.isasyncgenfunction(source):
        raise AuricleError("bad_settings", f"The voice source {path} is not an `async def` that yields.")
    return source


class SourceRun:
    """One reply. The source has a task of its own, so it works on the next piece while this one plays."""

    def __init__(self, start: Callable[[], AsyncGenerator[Clip]], rate_hz: int) -> None:
        self._pieces: asyncio.Queue[Speech | BaseException | None] = asyncio.Queue(READ_AHEAD)
        self._task = asyncio.create_task(self._run(start, _Converter(rate_hz)))

    async def next(self, timeout_s: float) -> Speech | None:
        """None at the end. A timeout loses nothing, so the caller can ask again."""
        async with asyncio.timeout(timeout_s):
            piece = await self._pieces.get()
        if isinstance(piece, BaseException):
            raise AuricleError("voice_failed", "The voice source failed.") from piece
        return piece

    def close(self) -> None:
        self._task.cancel()

    async def _run(self, start: Callable[[], AsyncGenerator[Clip]], converter: _Converter) -> None:
        failure, length_ms = None, 0.0
        try:
            async with aclosing(start()) as clips:
                async for clip in clips:
                    _check(clip, is_first=not length_ms)
                    check_length(length_ms := length_ms + clip.duration_ms)
                    for piece in converter.push(clip):
                        await self._pieces.put(piece)
        except (Exception, asyncio.CancelledError) as error:
            failure = error
        if not self._task.cancelling():  # Nobody reads a stopped run, so its queue may stay full.
            for piece in (*converter.flush(), failure):
                await self._pieces.put(piece)


def _check(clip: object, is_first: bool) -> None:
    if not isinstance(clip, Clip):
        raise bad_clip(f"A source yields Clip objects, not {type(clip).__name__}.")
    if is_first and not clip.text.strip():
        raise bad_clip("The first piece of a reply needs the text that it says.")
    if clip.pcm.startswith(b"RIFF"):
        raise bad_clip("The audio starts with a WAV header. Yield only the samples.")


class _Converter:
    """Pieces that continue one another share a resampler, since each fresh start of one is a click."""

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._source_rate_hz = 0
        self._resampler: soxr.ResampleStream | None = None

    def push(self, clip: Clip) -> Iterator[Speech]:
        if clip.text or clip.rate_hz != self._source_rate_hz:
            yield from self.flush()
        self._source_rate_hz = clip.rate_hz
        if clip.rate_hz == self._rate_hz or self._rate_hz in clip.converted:
            pcm = clip.pcm_at(self._rate_hz)
        else:
            self._resampler = self._resampler or soxr.ResampleStream(clip.rate_hz, self._rate_hz, 1)
            pcm = to_pcm(self._resampler.resample_chunk(clip.samples_at(clip.rate_hz)))
        yield Speech(clip.text, pcm, clip.words)

    def flush(self) -> Iterator[Speech]:
        resampler, self._resampler = self._resampler, None
        if resampler:
            yield Speech("", to_pcm(resampler.resample_chunk(np.zeros(0, np.float32), last=True)))
