"""All that a session begins with. With the inputs that follow, it determines every event."""

from ..engines import Capabilities
from ..gate.policy import Policy
from ..messages import Open
from ..models import Model
from ..profiles import Library
from ..profiles.choice import Steering
from ..profiles.library import AnyProfile
from .machine import Session


class Start(Model):
    session_id: str
    request: Open
    now: float
    profiles: tuple[AnyProfile, ...]
    default_vad: str | None
    default_transcription: str | None
    steering: Steering
    policy: Policy | None
    engine: Capabilities
    models: dict[str, Capabilities] | None = None
    is_recording: bool = False

    def session(self) -> Session:
        library = Library(self.profiles)
        library.default_vad, library.default_transcription = self.default_vad, self.default_transcription
        return Session(
            self.session_id,
            self.request,
            library,
            self.engine,
            self.now,
            self.policy,
            self.steering,
            self.models,
            self.is_recording,
        )
