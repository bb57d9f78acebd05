"""A scene as it reaches a session: encoded, cut into frames, delayed, lost and sent again."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, takewhile

import av
import numpy as np

from ..contract import THIS_SESSION, Contract, Frame, Framer
from ..messages import Close, Playing
from ..session import Connect, Disconnect, Frames, Input, Session
from . import acoustics
from .conditions import Conditions
from .scene import Scene

ENCODERS = {"mulaw": "pcm_mulaw", "alaw": "pcm_alaw", "opus": "libopus"}
OPUS_BITS_PER_S = 12_000
MEAN_BURST_FRAMES = 3
OUTAGE_MS = 800
RESENT_FRAMES = 10  # Those that arrived, but whose acknowledgement did not.


@dataclass(frozen=True)
class Wire:
    contract: Contract
    arrivals: list[tuple[float, Frame | Input]]
    """In order of time."""

    def inputs(self, session: Session) -> Iterator[tuple[float, Input]]:
        """Frames are gathered as the ingress gathers them, for as long as the session allows."""
        batch: list[Frame] = []
        due = at = wanted_ms = 0.0
        for at, arrival in self.arrivals:
            if batch and (at > due or not isinstance(arrival, Frame)):
                yield min(at, due), Frames(batch)
                batch = []
            if not isinstance(arrival, Frame):
                yield at, arrival
                continue
            if not batch:
                wanted_ms = session.batch_ms()
                due = at + wanted_ms
            batch.append(arrival)
            if sum(frame.duration_ms for frame in batch) >= wanted_ms:
                yield at, Frames(batch)
                batch = []
        yield at, Frames(batch)
        yield at, Close()


def send(scene: Scene, conditions: Conditions, name: str) -> Wire:
    contract, frames = _encode(scene, conditions)
    delays = conditions.random(name, "jitter").exponential(conditions.jitter_ms, len(frames))
    arrivals = sorted(
        (
            (frame.end_ts_ms + float(delay), frame)
            for frame, delay, lost in zip(frames, delays, _losses(conditions, name), strict=False)
            if not lost
        ),
        key=lambda arrival: arrival[0],
    )
    timed = [*_with_outages(arrivals, conditions, name), *_playback(scene)]
    return Wire(contract, sorted(timed, key=lambda arrival: arrival[0]))


def _encode(scene: Scene, conditions: Conditions) -> tuple[Contract, list[Frame]]:
    if conditions.codec == "pcm":
        contract = Contract(codec="pcm_f32le", sample_rate_hz=scene.rate_hz)
        payloads = [scene.audio.astype("<f4").tobytes()]
    else:
        contract = Contract(codec=conditions.codec, sample_rate_hz=acoustics.NARROWBAND_HZ)
        audio = acoustics.in_telephone_band(
            acoustics.resampled(scene.audio, scene.rate_hz, contract.sample_rate_hz)
        )
        frame = av.AudioFrame.from_ndarray(np.clip(audio, -1, 1)[None], "flt", "mono")
        encoder = av.AudioCodecContext.create(ENCODERS[conditions.codec], "w")
        assert isinstance(encoder, av.AudioCodecContext)
        encoder.sample_rate = frame.sample_rate = contract.sample_rate_hz
        encoder.layout, encoder.format, encoder.bit_rate = "mono", "s16", OPUS_BITS_PER_S
        payloads = [bytes(packet) for packet in encoder.encode(frame) + encoder.encode(None)]
    framer = Framer(contract, THIS_SESSION)
    return contract, [frame for payload in payloads for frame in framer.frames(payload)]


def _losses(conditions: Conditions, name: str) -> Iterator[bool]:
    """Losses come in bursts, by Gilbert's model of two states."""
    random, share, lost = conditions.random(name, "loss"), conditions.loss_percent / 100, False
    recover = 1 / MEAN_BURST_FRAMES
    while True:
        yield lost
        lost = random.random() < (1 - recover if lost else recover * share / (1 - share))


def _with_outages(
    arrivals: list[tuple[float, Frame]], conditions: Conditions, name: str
) -> Iterator[tuple[float, Frame | Input]]:
    """After each outage the client resends its last frames, and one straggles in from the old connection."""
    drops: deque[float] = deque()
    if period_ms := 1000 * (conditions.reconnect_every_s or 0):
        first = conditions.random(name, "outages").uniform(0.2, 1) * min(period_ms, arrivals[-1][0])
        drops.extend(takewhile(lambda at: at < arrivals[-1][0], count(first, period_ms)))
    recent: deque[Frame] = deque(maxlen=RESENT_FRAMES)
    epoch, back_at = 0, 0.0
    for at, frame in arrivals:
        while drops and at >= drops[0]:
            epoch, back_at = epoch + 1, drops[0] + OUTAGE_MS
            yield drops.popleft(), Disconnect()
            yield back_at, Connect()
            yield back_at, replace(frame, stream_epoch=epoch - 1)
            yield from ((back_at, replace(earlier, stream_epoch=epoch)) for earlier in recent)
        recent.append(frame)
        yield max(at, back_at), replace(frame, stream_epoch=epoch) if epoch else frame


def _playback(scene: Scene) -> Iterator[tuple[float, Input]]:
    for overlap in scene.truth.overlaps:
        if overlap.agent_text is not None:
            yield overlap.span[0], Playing(state="started", recent_text=overlap.agent_text)
            yield overlap.span[1], Playing(state="cut", recent_text=overlap.agent_text)
