"""Whether a final says what its label says, and if not, whether the mistake would mislead an agent."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from ..entities import find_entities
from ..entities.key_facts import ANY_DAY, answer_in
from ..events import Entity
from .text import difference, has_chinese, units

Mistake = Literal["words", "entity", "yes_no", "lost_sentence"]
CRITICAL: tuple[Mistake, ...] = ("entity", "yes_no", "lost_sentence")
SENTENCE_WORDS = 3
WORDS_PER_CHARACTER = 0.6  # In Chinese.
_SPELLINGS = {"ok": "okay", "alright": "allright"}


def judge(said: str, heard: str, language: str | None, terms: Sequence[str] = ()) -> tuple[Mistake, ...]:
    """Empty if the final is right. Otherwise `words`, and then those of `CRITICAL` that apply.

    `terms` are phrases that count as key entities.
    """
    scored = [units(text, language) for text in (said, heard)]
    if _letters(scored[0]) == _letters(scored[1]):
        return ()
    found = [find_entities(text, None, terms=terms, today=ANY_DAY) for text in (said, heard)]
    mistakes: dict[Mistake, bool] = {
        "words": True,
        "entity": _entities_differ(scored, found, language),
        "yes_no": answer_in(said, found[0]) != answer_in(heard, found[1]),
        "lost_sentence": _longest_loss(*scored) >= SENTENCE_WORDS,
    }
    return tuple(mistake for mistake, is_made in mistakes.items() if is_made)


def _letters(scored: str) -> str:
    """Without spaces, since "check book" sounds like "checkbook"."""
    return "".join(_SPELLINGS.get(unit, unit) for unit in scored.split())


def _entities_differ(scored: Sequence[str], found: Sequence[Sequence[Entity]], language: str | None) -> bool:
    """In value and in their words too: "two three" is two numbers and 23 is one, but they sound the same."""
    said, heard = ([each for each in entities if each.kind != "negation"] for entities in found)
    if [each.value for each in said] == [each.value for each in heard]:
        return False
    own = {unit for each in said + heard for unit in units(each.text, language).split()}
    one, other = ([unit for unit in text.split() if unit in own] for text in scored)
    return one != other or not one


def _longest_loss(said: str, heard: str) -> float:
    """The most words in a row that nothing stands for."""
    stretches = groupby(difference(said, heard), lambda change: change[0] == "equal")
    return max((sum(_words(old) - _words(new) for _, old, new in each) for _, each in stretches), default=0)


def _words(scored: Sequence[str]) -> float:
    """Lost digits are a wrong entity, and no sentence."""
    return sum(WORDS_PER_CHARACTER if has_chinese(unit) else not unit.isdigit() for unit in scored)
