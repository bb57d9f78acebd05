"""Speech over the agent's voice that is no turn of the caller's."""

import re
from difflib import SequenceMatcher

from ..text.stability import bare_units
from ..turns.wording import Wording

# Only sounds that carry no answer: "yes", "okay" or 对 over the end of a question is a reply to it.
_BACKCHANNEL = re.compile(
    r"(m+h+m*|h+m+|m{2,}|uh+huh|u+h+|u+m+|a+h+a?|o+h+|h+u+h+|[嗯哼哦噢喔啊呃唔恩]){1,4}"
)
_LONGEST_BACKCHANNEL = 16
MIN_ECHO_MATCH = 0.8
_BETWEEN_PHRASES = re.compile(r"[.,;:!?…，。；：！？]")


def is_backchannel(text: str) -> bool:
    said = "".join(bare_units(text))
    return len(said) <= _LONGEST_BACKCHANNEL and _BACKCHANNEL.fullmatch(said) is not None


def is_echo(text: str, played: str) -> bool:
    """Whether nearly all of `text` is words that the agent has just played, in their order."""
    said = bare_units(text)
    if Wording(text).is_a_reply:
        return _begins_a_phrase(said, played)
    matches = SequenceMatcher(None, said, bare_units(played), autojunk=False).get_matching_blocks()
    return sum(match.size for match in matches) >= MIN_ECHO_MATCH * len(said) > 0


def _begins_a_phrase(said: list[str], played: str) -> bool:
    """A question often names its answer, but an echo of "Say yes" would have brought "say" with it."""
    first, *others = _BETWEEN_PHRASES.split(played.strip())
    phrases = others if first[:1].islower() else [first, *others]  # What was played may start in mid-phrase.
    rests = (bare_units(" ".join(phrases[at:])) for at in range(len(phrases)))
    return any(rest[: len(said)] == said for rest in rests)
