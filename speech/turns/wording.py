"""What the last words of an English or Chinese text say about whether more is coming."""

import re
from typing import NamedTuple

from ..entities.emails import find_emails
from ..entities.numerals import Numeral, numerals
from ..entities.scanning import folded
from ..text.spelling import HAN, spelling_of

TAIL_CHARACTERS = 160
"""Enough for a card number in words, and for the phrase that announces it."""

_REPLY = re.compile(
    r"(yes|yeah|yep|yup|no|nope|ok|okay|sure|right|correct|exactly|please|thanks|thankyou|stop|cancel"
    r"|hello|hi|bye|goodbye|mhm|mmhmm|uhhuh"
    r"|不?[是对好行要用][的啊呀了]?|不?可以|没有|没错|没问题|嗯|喂|你好|谢谢|再见|停|取消|确认){1,4}"
)
_NEVER_LAST = re.compile(
    r"(\b(the|an|my|your|our|their|its|and|or|but|because|if|unless|although|whether|than|i'm|i'd|i'll"
    r"|u+m+|u+h+|er+m?|(name|number|address|code|e-?mail|problem|question) (is|was))"
    r"|因为|但是|可是|而且|然后|如果|虽然|或者|以及|比如|呃|(号码|电话|手机号|名字|地址|问题)是)$"
)
_SELDOM_LAST = re.compile(
    r"(\b(a|to|of|for|with|from|at|into|about|by|as|i|we|they|he|she|it's|that's|there's|very|which|when)"
    r"|所以|不过|还有|还是|就是|那个|这个|我想|我要|觉得|应该|[和跟与把被从给在就嗯])$"
)
_TRAILS_OFF = ("..", "…", ",", "，", "、", "-", "—", ":")
_ONE_WORD = re.compile(rf"[{HAN}]{{1,2}}|[^\s{HAN}]+")
_ANNOUNCES_DIGITS = re.compile(r"number|phone|mobile|code|account|card|call me|reach me|号|码|电话|手机")
_IN_AN_EMAIL = re.compile(
    r"(e-?mail( address)?('s| is|:)|邮箱(地址)?是).{0,60}$"
    r"|(@|艾特) ?[\w-]*$|(\b(dot|underscore)|下划线)$"
    r"|\w (dot|underscore) (?!(com|org|net|edu|gov|io|uk|cn)\b)\w+( at( \w+)?)?$"
    r"|\bat (gmail|yahoo|outlook|hotmail|icloud|qq)$|[a-z]\.[a-z]{2,} at( \w+)?$"
    r"|(?<![\w'])([a-z][ ,-]+){2,}[a-z]( at( \w+)?)?$"  # Letters that are spelt out.
)
_SEPARATORS = " ,，.。!-—…、"


class Digits(NamedTuple):
    """Those that a text ends in."""

    figures: str
    are_dictated: bool
    """They sound like part of a longer number, and not like an amount or a year."""

    @property
    def fill_a_phone_number(self) -> bool:
        """Ten digits, or eleven after a 0 or a 1: North American, British and Chinese mobile numbers."""
        return len(self.figures) == 10 + self.figures.startswith(("0", "1"))


class Wording:
    def __init__(self, text: str) -> None:
        self._text = folded(text[-TAIL_CHARACTERS:]).replace("’", "'").rstrip(" \"”'")
        self._bare = self._text.rstrip(_SEPARATORS + ":")  # A question mark stays: "What is it for?"

    @property
    def is_a_reply(self) -> bool:
        """Nothing but "yes", "no thanks", 好的 or the like."""
        return bool(_REPLY.fullmatch(spelling_of(self._text)))

    @property
    def is_one_word(self) -> bool:
        return bool(_ONE_WORD.fullmatch(self._bare))

    @property
    def cannot_end_here(self) -> bool:
        return bool(_NEVER_LAST.search(self._bare))

    @property
    def seldom_ends_here(self) -> bool:
        return bool(_SELDOM_LAST.search(self._bare))

    @property
    def trails_off(self) -> bool:
        return self._text.endswith(_TRAILS_OFF)

    @property
    def is_inside_an_email(self) -> bool:
        """An address has been announced or begun, and is not whole yet."""
        goes_on = self._bare.endswith(" dot")
        return bool(_IN_AN_EMAIL.search(self._bare)) and (goes_on or not any(find_emails(self._bare)))

    @property
    def may_lead_to_digits(self) -> bool:
        """For a caption, which lacks the latest words."""
        return bool(self.last_digits.figures or _ANNOUNCES_DIGITS.search(self._bare))

    @property
    def last_digits(self) -> Digits:
        groups: list[Numeral] = []
        before = self._bare
        for numeral in reversed(list(numerals(before))):
            if numeral.end < len(before) or not numeral.value.isdigit():
                break
            groups.insert(0, numeral)
            before = before[: numeral.start].rstrip(_SEPARATORS)
        figures = "".join(group.value for group in groups)
        strung = len(groups) > 1 and all(group.dictated for group in groups)
        if len(figures) < 3:
            return Digits(figures, strung and not before)
        return Digits(figures, strung or not before or bool(_ANNOUNCES_DIGITS.search(before)))
