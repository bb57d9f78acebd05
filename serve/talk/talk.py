"""Decides, from a session's events, when the agent speaks, pauses, goes on and gives way."""

import asyncio
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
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
ECHO_REPORT_S = 0.2  # Well inside the silence that ends a turn, so the gate has the words before it judges.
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
        self._overlap_from_ms = 0.0  # Where the reply was when the caller's latest sound began.
        self._reply: Reply | None = None
        self._answered_key = ""  # Of the decision that the reply answers.
        self._confirmed: deque[events.Decision] = deque()  # Holds whose answer waits for the reply to end.
        self._player: asyncio.Task[None] | None = None
        self._reporter: asyncio.Task[None] | None = None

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
                await self._take(event)
            case events.Terminal() | events.Rejected():
                self._echoes += isinstance(event, events.Rejected) and event.reasons[-1].check == "echo"
                self._undecided.pop(event.item_id, None)
                await self._go_on()
            case events.Error(code="store_unavailable"):
                self._undecided = {item: ended for item, ended in self._undecided.items() if ended is None}
                await self._go_on()

    def stop(self) -> None:
        for task in filter(None, (self._player, self._reporter)):
            task.cancel()

    async def _make_way(self) -> None:
        if (reply := self._reply) is None or reply.is_paused:
            return
        if self._line_echoes:
            self._overlap_from_ms = reply.sent_ms
            if self._reporter is None or self._reporter.done():
                self._reporter = asyncio.create_task(self._report_overlap())
        else:
            await reply.pause()
            await self._report(reply, "paused")

    async def _report_overlap(self) -> None:
        """The reply plays on, so the words that may come back grow as long as the sound lasts."""
        reported = None
        with suppress(AuricleError):  # The connection's reader hears of it too.
            while (reply := self._reply) and self._undecided and not reply.is_paused:
                if (recent := self._recent_text(reply)) != reported:
                    reported = recent
                    await self._report(reply, "resumed")
                await asyncio.sleep(ECHO_REPORT_S)

    async def _go_on(self) -> None:
        if (reply := self._reply) and reply.is_paused and not self._undecided:
            reply.resume()
            await self._report(reply, "resumed")

    async def _take(self, decision: events.Committed | events.Held) -> None:
        """Only a new turn cuts a reply, or the end of the hold that it asks about."""
        if _ends_hold(decision) and self._reply and self._answered_key != decision.idempotency_key:
            self._confirmed.append(decision)
            return
        speech_ended_at = self._settle(decision.item_id)
        if (reply := self._reply) and self._player:
            self._player.cancel()
            await reply.pause()
            await self._finish(reply, "cut")
        if not _ends_hold(decision):
            self._remember("user", decision.text)
        if isinstance(decision, events.Committed) or self._asks_about_holds:
            await self._answer(decision, speech_ended_at)
        else:
            await self._answer_confirmed()

    def _settle(self, item_id: str) -> float | None:
        """When its speech ended. Decisions come in order, so an earlier item that has none will get none."""
        while item_id in self._undecided and (first := next(iter(self._undecided))) != item_id:
            del self._undecided[first]
        return self._undecided.pop(item_id, None)

    async def _answer(self, decision: events.Decision, speech_ended_at: float | None) -> None:
        conversation = Conversation(list(self._history), decision=decision)
        if conversation.verbatim:  # A hold was confirmed, and the voice must not just repeat its last words.
            conversation.messages.append({"role": "user", "content": decision.text})
        self._reply = Reply(self._voice.reply(conversation, self._earpiece.rate_hz), self._earpiece)
        self._answered_key, self._overlap_from_ms = decision.idempotency_key, 0
        self._player = asyncio.create_task(self._play(self._reply, speech_ended_at))
        await self._go_on()

    async def _answer_confirmed(self) -> None:
        if self._confirmed and not self._reply:
            await self._answer(self._confirmed.popleft(), None)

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
        await self._answer_confirmed()

    async def _finish(self, reply: Reply, state: events.PlaybackState) -> None:
        self._reply = None
        self._remember("assistant", reply.script.heard_by(reply.sent_ms))
        await self._report(reply, state)

    async def _report(self, reply: Reply, state: events.PlaybackState, latency_ms: int | None = None) -> None:
        if not reply.has_begun:
            return
        heard, recent = reply.script.heard_by(reply.sent_ms), self._recent_text(reply)
        await self._connection.flush(
            Playing(
                state=state, heard_text=heard[-20_000:], recent_text=recent[-2_000:], latency_ms=latency_ms
            )
        )

    def _recent_text(self, reply: Reply) -> str:
        """Never a word that has yet to be played: the caller may well say it first."""
        from_ms = self._overlap_from_ms if self._line_echoes else reply.sent_ms
        return reply.script.between(from_ms - ECHO_WINDOW_MS, reply.sent_ms)

    def _remember(self, role: str, text: str) -> None:
        if text:
            self._history.append({"role": role, "content": text})

    @property
    def _line_echoes(self) -> bool:
        return self._echoes >= ECHOES_TOLERATED


def _ends_hold(decision: events.Committed | events.Held) -> bool:
    return isinstance(decision, events.Committed) and bool(decision.reasons)
