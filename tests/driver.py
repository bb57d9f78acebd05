"""Drives the session machine in virtual time, as an actor would in real time."""

from dataclasses import replace

from auricle.speech.contract import Contract, Framer
from auricle.speech.engines import Capabilities, Transcript
from auricle.speech.events import Event, Final, Terminal
from auricle.speech.jobs import Job, Result
from auricle.speech.messages import Close, Open
from auricle.speech.profiles import Library
from auricle.speech.profiles.choice import Steering
from auricle.speech.session import Frames, Store, Tick
from auricle.speech.session.start import Start
from benchmarks.corpus import units
from tests.encoding import encode_raw
from tests.recordings import CLIPS, scene

SESSION_ID = "ab" * 16
LIBRARY = Library.shipped()
PCM = Contract(codec="pcm_s16le", sample_rate_hz=16_000)
EVERYTHING = Capabilities(prompts=True, beam_search=True, confidence=True, word_timestamps=True)


def said(*names):
    """The normalized text of these clips."""
    return [units(CLIPS[name].text) for name in names]


def heard(events):
    return [units(event.text) for event in events if isinstance(event, Final)]


class Driver:
    """With an engine, jobs are answered at once. Without one, they wait in `jobs` for the test."""

    def __init__(self, engine=None, capabilities=EVERYTHING, split_channels=False, policy=None, **fields):
        request = {
            name: fields.pop(name)
            for name in ("vad", "transcription", "tracks", "reply_rate_hz")
            if name in fields
        }
        self.contract = Contract(**PCM.model_dump() | fields)
        request = Open(contract=self.contract, split_channels=split_channels, **request)
        self.engine, self.now = engine, 0.0
        self.start = Start(
            session_id=SESSION_ID,
            request=request,
            now=0,
            profiles=tuple(LIBRARY),
            default_vad=None,
            default_transcription=None,
            steering=Steering(),
            policy=policy,
            engine=engine.capabilities if engine else capabilities,
        )
        self.session, self.journal = self.start.session(), None
        self.framer = Framer(self.contract, SESSION_ID)
        self.events, self.jobs, self.cancelled, self.unstored, self.stores = [], [], [], [], []

    def give(self, input):
        outputs = self.session.handle(input, self.now)
        if self.journal:
            self.journal.add(self.now, input, [output for output in outputs if isinstance(output, Event)])
        for output in outputs:
            if isinstance(output, Event):
                self.events.append(output)
            elif isinstance(output, Store):
                self.stores.append(output)
                self.unstored += filter(None, [output.decision])
            else:
                (self.jobs if isinstance(output, Job) else self.cancelled).append(output)
        while self.engine and self.jobs:
            self.give(self.engine.submit(self.jobs.pop(0)).result())

    def frames(self, *parts):
        audio = scene(*parts, rate=self.contract.sample_rate_hz)
        return list(self.framer.frames(encode_raw(audio, self.contract.codec)))

    def send(self, frames, batch=5, realtime=True):
        for start in range(0, len(frames), batch):
            some = [
                replace(frame, stream_epoch=self.session.epoch) for frame in frames[start : start + batch]
            ]
            self.wait(sum(frame.duration_ms for frame in some) if realtime else 0)
            self.give(Frames(some))
        return self

    def speak(self, *parts):
        return self.send(self.frames(*parts))

    def wait(self, ms):
        until = self.now + ms
        while (deadline := self.session.deadline) is not None and deadline <= until:
            self.now = max(self.now, deadline)
            self.give(Tick())
        self.now = until

    def answer(self, job, text="hello", **fields):
        self.give(Result(job.id, Transcript(text, **fields)))

    def take(self, *classes):
        """The waiting jobs of these classes that were not cancelled."""
        cancelled = {cancel.job_id for cancel in self.cancelled}
        taken = [job for job in self.jobs if job.job_class in classes and job.id not in cancelled]
        self.jobs = [job for job in self.jobs if job not in taken]
        return taken

    def close(self):
        self.give(Close())
        return self

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def heard(self):
        return heard(self.events)

    @property
    def endings(self):
        return [event.type for event in self.of(Terminal)]
