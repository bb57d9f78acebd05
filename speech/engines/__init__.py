"""Recognition engines. Importing this package loads no model and no inference library."""

from .interface import Audio, Capabilities, Engine, EngineOptions, Expectation, Request, Transcript, Word

__all__ = ["Audio", "Capabilities", "Engine", "EngineOptions", "Expectation", "Request", "Transcript", "Word"]
