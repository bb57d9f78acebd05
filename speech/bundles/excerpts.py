"""Lets bundles replay that were recorded when the session, and not the transcriber, joined excerpts."""

from dataclasses import replace

from ..events import Early
from ..jobs import Cancel, Job, Result
from ..recognition.excerpt import REHEARD_WORDS
from ..scheduling.load import SLOWED
from ..session import Input, Output, Session
from ..text.stability import CLOSING_MARKS
from ..text.words import join_texts


class ExcerptJoiner:
    """In such a bundle no result names its model, and a slowed partial has only the end of its utterance."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._is_slowed = False
        self._partials: dict[str, str] = {}  # The utterance of each job whose result may be an excerpt.
        self._before: dict[str, str] = {}  # By utterance: the text before its next excerpt.

    def handle(self, input: Input, at: float) -> list[Output]:
        if isinstance(input, Result):
            self._is_slowed, input = input.slowdown > SLOWED, self._whole(input)
        outputs = self._session.handle(input, at)
        for output in outputs:
            match output:
                case Job(job_class="partial") if self._is_slowed:
                    self._partials[output.id] = output.request.utterance_id
                case Job(job_class="partial"):
                    self._before.pop(output.request.utterance_id, None)
                case Cancel():
                    self._partials.pop(output.job_id, None)
                case Early() if self._is_slowed and isinstance(input, Result):
                    self._before[input.job_id.rpartition(":")[0]] = output.text.rstrip(CLOSING_MARKS)
        return outputs

    def _whole(self, result: Result) -> Result:
        utterance, heard = self._partials.pop(result.job_id, None), result.transcript
        if not (utterance and heard and heard.text and heard.words is not None and heard.model is None):
            return result
        before = self._before.get(utterance, "")
        if settled := (heard.words or ())[:-REHEARD_WORDS]:
            self._before[utterance] = join_texts([before, *(word.text for word in settled)])
        return replace(result, transcript=replace(heard, text=join_texts([before, heard.text])))
