"""What every session of a server runs with."""

from dataclasses import dataclass

from ray.serve.handle import DeploymentHandle

from ..speech.engines import Capabilities
from ..speech.gate.policy import Policy
from ..speech.profiles import Library
from ..speech.profiles.choice import Steering
from ..speech.session.start import Start
from ..speech.session.ticket import Ticket
from ..speech.settings import Settings
from .driver import now_ms


@dataclass(frozen=True)
class Setup:
    settings: Settings
    library: Library
    policy: Policy
    commits: DeploymentHandle
    transcribers: dict[str | None, DeploymentHandle]
    """By the name that a profile gives the model."""
    engines: dict[str | None, Capabilities]

    def start(self, ticket: Ticket, steering: Steering) -> Start:
        return Start(
            session_id=ticket.session_id,
            request=ticket.request,
            now=now_ms(),
            profiles=tuple(self.library),
            default_vad=self.library.default_vad,
            default_transcription=self.library.default_transcription,
            steering=steering,
            policy=self.policy,
            engine=self.engines[None],
            models={name: engine for name, engine in self.engines.items() if name},
            is_recording=ticket.is_upload,
        )
