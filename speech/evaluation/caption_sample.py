"""Which turns of an evaluation get captions. They cost several times what finals do, and change none."""

from ..jobs import Job

FIRST_JOBS = 30
LATER_TURNS = 25


class CaptionSample:
    """A session's first turns, until they have had about 20 s of captions, and one in many of the rest."""

    def __init__(self, takes_all: bool) -> None:
        self._takes_all = takes_all
        self._is_taken: dict[str, bool] = {}
        self._jobs = 0

    def __call__(self, job: Job) -> bool:
        is_due = self._takes_all or self._jobs < FIRST_JOBS or len(self._is_taken) % LATER_TURNS == 0
        is_taken = self._is_taken.setdefault(job.request.utterance_id, is_due)
        self._jobs += is_taken
        return is_taken
