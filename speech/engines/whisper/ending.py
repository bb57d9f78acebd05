"""How sure Whisper is that the sentence is over.

It ends nearly every text with a full stop, so the mark itself says little. Its odds against a comma, an
ellipsis or a further word say much more. The end token is left out: it only stands for a style without marks.
"""

import math
import re

from ...text.spelling import full_stop
from ..model import Decoding
from .backend import Encoding
from .vocabulary import Vocabulary

EVEN_LOG_ODDS = {"zh": 1.2}
OTHER_EVEN_LOG_ODDS = 1.9
SLOPE = 0.75
"""These three are a logistic fit, rounded, of the ends of clips against pauses within them."""
MISHEARD_LOG_PROBABILITY = -3
"""A last token that is less likely than this is no more of a sign that it was cut short."""
OTHER_MARKS_LOG_ODDS = 0.6
"""What the other closing marks usually add, where only one is scored."""

_MARKS = " .?!,;:-—…\"'”。？！，、；：\ufffd"
_CLOSES = re.compile(r" ?[.?!。？！][\"'”]?")


async def completeness(
    vocabulary: Vocabulary, encoding: Encoding, prompt: list[int], decoding: Decoding, language: str
) -> float | None:
    """None if the text has no last word, or stopped before it."""
    tokens = decoding.tokens
    words, count = vocabulary.decode(tokens).rstrip(_MARKS), len(tokens)
    if not (words and decoding.finished):
        return None
    while vocabulary.decode(tokens[: count - 1]).startswith(words):
        count -= 1
    closed = bool(_CLOSES.fullmatch(vocabulary.decode(tokens[count:])))
    mark = tokens[count] if closed else vocabulary.encode(full_stop(language))[0]
    if decoding.candidates:
        last_word = dict(decoding.candidates[count - 1])[tokens[count - 1]]
        following = {token: math.exp(score) for token, score in decoding.candidates[count]}
        closing = sum(
            probability
            for token, probability in following.items()
            if token == mark or _CLOSES.fullmatch(vocabulary.decode([token]))
        )
        log_odds = _log(closing) - _log(1 - closing - following.get(vocabulary.end, 0))
    else:  # One more pass. CTranslate2 scores an aligned token among the text tokens, without the end token.
        *_, probability, closing = (await encoding.align(prompt, [*tokens[:count], mark])).probabilities
        last_word, log_odds = _log(probability), _log(closing) - _log(1 - closing) + OTHER_MARKS_LOG_ODDS
    log_odds += max(last_word, MISHEARD_LOG_PROBABILITY)
    return 1 / (1 + math.exp(SLOPE * (EVEN_LOG_ODDS.get(language, OTHER_EVEN_LOG_ODDS) - log_odds)))


def _log(probability: float) -> float:
    return math.log(max(probability, 1e-4))
