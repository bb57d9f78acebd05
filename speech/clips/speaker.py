"""Choosing what to say."""

import traceback
from collections.abc import AsyncGenerator
from contextlib import aclosing, closing, suppress
from functools import partial

from ..errors import AuricleError
from ..events import Held
from ..logs import log
from ..settings import Settings
from .clip import Clip
from .library import ClipLibrary
from .source import Source, SourceRun
from .speech import Conversation, Speech
from .splice import pause

AFTER_FILLER_MS = 100  # No chunk is longer, so the filler's own end never waits for more audio to fill one.


class Speaker:
    def __init__(self, clips: ClipLibrary, source: Source | None, settings: Settings) -> None:
        self.clips = clips
        self.open_replies = 0
        self._source = source
        self._settings = settings

    async def reply(self, conversation: Conversation, rate_hz: int) -> AsyncGenerator[Speech]:
        """As fast as it can be made. Closing the generator stops the source."""
        if self.open_replies >= self._settings.max_replies:
            raise AuricleError("busy", f"{self.open_replies} replies are playing, which is the limit.")
        self.open_replies += 1
        try:
            if clip := self._recorded(conversation):
                yield _speech(clip, rate_hz)
            elif self._source:
                async with aclosing(self._generated(self._source, conversation, rate_hz)) as pieces:
                    async for piece in pieces:
                        yield piece
            elif clip := self.clips.default or self.clips.fallback:
                yield _speech(clip, rate_hz)
            else:
                raise AuricleError("no_clip", "No clip fits this request, and the library has no default.")
        finally:
            self.open_replies -= 1

    def _recorded(self, conversation: Conversation) -> Clip | None:
        if isinstance(conversation.decision, Held):  # A rule would answer as if the words were certain.
            return None
        if named := self.clips.get(conversation.voice or ""):
            return named
        if not conversation.verbatim:
            return self.clips.answer(conversation.text)
        with suppress(AuricleError):
            return self.clips.say(conversation.text)

    async def _generated(
        self, source: Source, conversation: Conversation, rate_hz: int
    ) -> AsyncGenerator[Speech]:
        timeout_s = self._settings.voice_timeout_s
        patience_s = min(self._settings.voice_filler_after_ms / 1000, timeout_s)
        with closing(SourceRun(partial(source, conversation, self.clips), rate_hz)) as run:
            try:
                try:
                    piece = await run.next(patience_s)
                except TimeoutError:
                    if not conversation.verbatim and (filler := self.clips.next_filler()):
                        yield _speech(filler, rate_hz)
                        yield _speech(pause(AFTER_FILLER_MS), rate_hz)
                    piece = await run.next(timeout_s - patience_s)
                while piece:
                    yield piece
                    piece = await run.next(timeout_s)
                return
            except TimeoutError:
                failure = AuricleError("voice_failed", f"The voice source gave nothing for {timeout_s:g} s.")
            except AuricleError as error:
                failure = error
        trace = "".join(traceback.format_exception(failure.__cause__ or failure))
        log("error", "voice.failed", cause=failure.message, traceback=trace)
        if self.clips.fallback is None:
            raise failure
        yield _speech(self.clips.fallback, rate_hz)


def _speech(clip: Clip, rate_hz: int) -> Speech:
    return Speech(clip.text, clip.pcm_at(rate_hz), clip.words)
