"""The parts of a transcript that are costly to get wrong, in English and Chinese."""

from .finder import find_entities, warm_up

__all__ = ["find_entities", "warm_up"]
