"""Decides, from a session's events, when the agent speaks, pauses, goes on and gives way."""

import asyncio
import time
from collections import deque
from collections.abc import Iterable
from typing import Any

from ...actors.connection import Connection
from ...speech import events
from ...speech.clips import Conversation
from ...speech.errors import AuricleError
from ...speech.logs import log
from ...speech.messages import Playing
from ..transport import Backend
from ..voice.voice import Voice
from .reply import Earpiece, Reply

MAX_MESSAGES = 100
ECHO_WINDOW_MS = 1_200  # From a word's playing, over the line and back, to the VAD's noticing it.
ECHOES_TOLERATED = 2  # After that many, pausing at every sound would only make the agent stutter.


def require_voice(app: Backend) -> Voice:
    if app.voice is None:
        raise AuricleError("no_voice", "The server has no voice: give it --clips or a voice_source.")
    return app.voice


class Talk:
    def __init__(self, app: Backend, connection: Connection, earpiece: Earpiece) -> None:
        self._voice, self._connection, self._earpiece = require_voice(app), connection, earpiece
        self._asks_about_holds = app.settings.voice_source is not None  # A clip could not ask.
        self._history: deque[dict[str, Any]] = deque(maxlen=MAX_MESSAGES)
        self._undecided: dict[str, float | None] = {}  # The caller's items, with when their speech ended.
        self._echoes = 0
        self._reply: Reply | None = None
        self._player: asyncio.Task[None] | None = None

    def recall(self, dialogue: Iterable[events.AnyEvent]) -> None:
        """Rebuilds the history on a resumed session."""
        messages: list[dict[str, str]] = []
        reply: dict[str, str] = {}
        for event in dialogue:
            if isinstance(event, events.Committed | events.Held) and not _ends_hold(event):
                messages.append({"role": "user", "content": event.text})
            elif isinstance(event, events.Playback):
                if event.state == "started":
                    messages.append(reply := {"role": "assistant"})
                reply["content"] = event.heard_text
        self._history.extend(message for message in messages if message["content"])

    async def observe(self, event: events.AnyEvent) -> None:
        match event:
            case events.SpeechStarted():
                self._undecided[event.item_id] = None
                await self._make_way()
            case events.Final():
                self._undecided[event.item_id] = time.monotonic() - event.timing.total_ms / 1000
            case events.Committed() | events.Held():
                await self._answer(event)
            case events.Terminal() | events.Rejected():
                self._echoes += isinstance(event, events.Rejected) and event.reasons[-1].check == "echo"
                self._undecided.pop(event.item_id, None)
                await self._go_on()
            case events.Error(code="store_unavailable"):
                self._undecided = {item: ended for item, ended in self._undecided.items() if ended is None}
                await self._go_on()

    def stop(self) -> None:
        if self._player:
            self._player.cancel()

    async def _make_way(self) -> None:
        if (reply := self._reply) is None or reply.is_paused:
            return
        if not self._line_echoes:
            await reply.pause()
        await self._report(reply, "paused" if reply.is_paused else "resumed")

    async def _go_on(self) -> None:
        if (reply := self._reply) and reply.is_paused and not self._undecided:
            reply.resume()
            await self._report(reply, "resumed")

    async def _answer(self, decision: events.Committed | events.Held) -> None:
        speech_ended_at = self._undecided.pop(decision.item_id, None)
        if reply := self._reply:
            self.stop()
            await reply.pause()
            await self._finish(reply, "cut")
        if not _ends_hold(decision):
            self._remember("user", decision.text)
        if isinstance(decision, events.Committed) or self._asks_about_holds:
            conversation = Conversation(list(self._history), decision=decision)
            self._reply = Reply(self._voice.reply(conversation, self._earpiece.rate_hz), self._earpiece)
            self._player = asyncio.create_task(self._play(self._reply, speech_ended_at))
            await self._go_on()

    async def _play(self, reply: Reply, speech_ended_at: float | None) -> None:
        async def report_start() -> None:
            latency_ms = (
                None if speech_ended_at is None else round(1000 * (time.monotonic() - speech_ended_at))
            )
            await self._report(reply, "started", latency_ms)

        try:
            await reply.play(report_start)
        except Exception as error:  # The call goes on, with what was heard.
            cause = error.message if isinstance(error, AuricleError) else type(error).__name__
            log("warning", "reply.failed", trace_id=self._connection.opened.trace_id, cause=cause)
        await self._finish(reply, "finished")

    async def _finish(self, reply: Reply, state: events.PlaybackState) -> None:
        self._reply = None
        self._remember("assistant", reply.script.heard_by(reply.sent_ms))
        await self._report(reply, state)

    async def _report(self, reply: Reply, state: events.PlaybackState, latency_ms: int | None = None) -> None:
        if not reply.has_begun:
            return
        now_ms = reply.sent_ms
        window = (0, float("inf")) if self._line_echoes else (now_ms - ECHO_WINDOW_MS, now_ms)
        heard, recent = reply.script.heard_by(now_ms), reply.script.between(*window)
        await self._connection.flush(
            Playing(
                state=state, heard_text=heard[-20_000:], recent_text=recent[-2_000:], latency_ms=latency_ms
            )
        )

    def _remember(self, role: str, text: str) -> None:
        if text:
            self._history.append({"role": role, "content": text})

    @property
    def _line_echoes(self) -> bool:
        return self._echoes >= ECHOES_TOLERATED


def _ends_hold(decision: events.Committed | events.Held) -> bool:
    return isinstance(decision, events.Committed) and bool(decision.reasons)
