"""Where the speech of a clip lies."""

from auricle.speech.evaluation.acoustics import speech_span

__all__ = ["speech_span"]
