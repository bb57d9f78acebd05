"""Under load a partial hears only the end of its utterance, so its cost does not grow with the length."""

from dataclasses import replace

from ..engines import Capabilities, Request, Transcript
from ..engines.streams import Stream
from ..text.stability import CLOSING_MARKS
from ..text.words import join_texts

REHEARD_WORDS = 2  # The last may have been cut off, and it needs one before it to be understood.
SPEECH_LEAD_MS = 160
QUIET_LEAD_MS = 60


class Excerpts(Stream):
    """For a stream that keeps nothing between requests. Its transcripts are still of the whole utterance."""

    def __init__(self, stream: Stream, capabilities: Capabilities) -> None:
        self._stream = stream
        self._samples_per_ms = capabilities.sample_rate_hz // 1000
        self._start_ms = 0
        self._before = ""  # What was heard up to there.

    async def read(self, request: Request) -> Transcript:
        if request.partial and request.hasty:
            return await self._read_end(request)
        heard = await self._stream.read(request)
        if heard.text and not request.partial:  # Whisper would take this pause for the end.
            self._move_on(len(request.audio) // self._samples_per_ms - QUIET_LEAD_MS, heard.text)
        return heard

    async def _read_end(self, request: Request) -> Transcript:
        speech_start_ms = request.speech[0][0] if request.speech else 0
        start_ms, before = self._start_ms or max(speech_start_ms - SPEECH_LEAD_MS, 0), self._before
        excerpt = request.part(self._samples_per_ms, start_ms)
        draft = request.draft.removeprefix(before).strip()
        heard = await self._stream.read(replace(excerpt, word_timestamps=True, draft=draft))
        if len(words := list(heard.words or ())) > REHEARD_WORDS:
            settled, first = words[:-REHEARD_WORDS], words[-REHEARD_WORDS]
            between_ms = (settled[-1].end_ms + first.start_ms) // 2
            self._move_on(start_ms + between_ms, join_texts([before, *(word.text for word in settled)]))
        return replace(heard, text=heard.text and join_texts([before, heard.text]), words=None)

    def _move_on(self, start_ms: int, before: str) -> None:
        if start_ms > self._start_ms:
            self._start_ms, self._before = start_ms, before.rstrip(CLOSING_MARKS)
