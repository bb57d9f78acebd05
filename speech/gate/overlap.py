"""Speech over the agent's voice that is no turn of the caller's."""

import re
from difflib import SequenceMatcher

from ..text.stability import bare_units

# Only sounds that carry no answer: "yes", "okay" or 对 over the end of a question is a reply to it.
_BACKCHANNEL = re.compile(
    r"(m+h+m*|h+m+|m{2,}|uh+huh|u+h+|u+m+|a+h+a?|o+h+|h+u+h+|[嗯哼哦噢喔啊呃唔恩]){1,4}"
)
_LONGEST_BACKCHANNEL = 16
MIN_ECHO_MATCH = 0.8


def is_backchannel(text: str) -> bool:
    said = "".join(bare_units(text))
    return len(said) <= _LONGEST_BACKCHANNEL and _BACKCHANNEL.fullmatch(said) is not None


def is_echo(text: str, played: str) -> bool:
    """Whether nearly all of `text` is words that the agent has just played, in their order."""
    said = bare_units(text)
    matches = SequenceMatcher(None, said, bare_units(played), autojunk=False).get_matching_blocks()
    return sum(match.size for match in matches) >= MIN_ECHO_MATCH * len(said) > 0
