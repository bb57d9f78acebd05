"""Counts, digit strings and phone numbers."""

from collections.abc import Iterator

from ..text.spelling import HAN
from .numerals import HAN_DIGITS, MEASURE, Numeral, numerals
from .scanning import Found, pattern, preceded_by

PHONE_DIGITS = range(7, 16)

_GROUP_GAP = pattern(r" ?[-()]? ?")
_PAUSE = pattern(r"[,，、] ?|\. ")
_PLUS = pattern(r"(?:\+ ?|\bplus )$")
_MINUS = pattern(r"(?:(?<![\w\0-])-|\b(?:minus|negative) |负|零下)$")
_BEFORE_PRONOUN = pattern(
    r"\b(?:(?:the|this|that|which|an?|another|my|your) (?:(?!number|option|is|for|to|and|at|in|of)\w+ ){0,2}"
    r"|(?:no|any|every|each|some|last|next|other)[ -])$"
)
_AFTER_PRONOUN = pattern(r"'s| (?:of|another|moment|sec|second|who|can|could|must|should|might|would)\b")
_IDIOM = pattern(
    "三三两两|七七八八|十万火急|十万八千|三六九等|九九归一|三七二十一|一年四季|一天到晚|一部分|一对一|一个劲|两面"
)
_COUNTED = pattern(rf"[多几来]?{MEASURE}|(?<!一)[点块]")
_BEFORE_ARTICLE = pattern("[是这那哪每同另某上下]$")
_BEFORE_LABEL = pattern(f"(?:^|[^{HAN}]|[是按选第乘加减]|等于|选择|分之|号码?)$")
_HAN_CHARACTER = pattern(f"[{HAN}]")


def find_numbers(text: str) -> Iterator[Found]:
    for chain in _chains(text):
        if _is_digit_string(chain, text):
            yield _digit_string(chain, text)
        else:
            yield from (_signed(each, text) for each in chain if _is_meant(each, text))


def find_digit_strings(text: str) -> Iterator[Found]:
    """Only the numbers that are given in groups or digit by digit."""
    return (_digit_string(chain, text) for chain in _chains(text) if _is_digit_string(chain, text))


def _chains(text: str) -> Iterator[list[Numeral]]:
    """Runs of whole numbers with nothing between them."""
    chain: list[Numeral] = []
    for numeral in numerals(text):
        if chain and not _continues(chain, numeral, text):
            yield chain
            chain = []
        chain.append(numeral)
    if chain:
        yield chain


def _continues(chain: list[Numeral], numeral: Numeral, text: str) -> bool:
    last = chain[-1]
    if not (last.value + numeral.value).isdigit() or any(_is_quantity(each) for each in (last, numeral)):
        return False
    gap = text[last.end : numeral.start]
    if not _PAUSE.fullmatch(gap):
        return _GROUP_GAP.fullmatch(gap) is not None
    if len(chain) == 1 and _said(last, text) == "oh":
        return False
    # "100, 200, 300" is a list, but digits are dictated with pauses.
    return all(
        each.dictated and (len(each.value) == 1 or not _said(each, text).isdigit())
        for each in (last, numeral)
    )


def _is_quantity(numeral: Numeral) -> bool:
    return not numeral.dictated and len(numeral.value) > 3


def _is_digit_string(chain: list[Numeral], text: str) -> bool:
    first, digits = chain[0], "".join(each.value for each in chain)
    if len(chain) == 1:  # A round number is hardly a phone's.
        return first.dictated and len(digits) in PHONE_DIGITS and not digits.endswith("00000")
    if all(_said(each, text) == "oh" for each in chain):
        return False
    starts_like_one = _said(first, text).startswith(("0", "zero", "double", "triple", "零", "幺"))
    return len(chain) > 2 or len(digits) in PHONE_DIGITS or starts_like_one


def _digit_string(chain: list[Numeral], text: str) -> Found:
    start, end, digits = chain[0].start, chain[-1].end, "".join(each.value for each in chain)
    if len(digits) not in PHONE_DIGITS:
        return Found("number", start, end, digits)
    if plus := preceded_by(_PLUS, text, start):
        return Found("phone", plus.start(), end, f"+{digits}")
    return Found("phone", start - (text[start - 1 : start] == "(" and ")" in text[start:end]), end, digits)


def _signed(numeral: Numeral, text: str) -> Found:
    if minus := preceded_by(_MINUS, text, numeral.start):
        return Found("number", minus.start(), numeral.end, f"-{numeral.value}")
    return Found("number", numeral.start, numeral.end, numeral.value)


def _is_meant(numeral: Numeral, text: str) -> bool:
    """Whether it is a number here, and not a pronoun, an article or a part of a Chinese word."""
    said, start, end = _said(numeral, text), numeral.start, numeral.end
    if said == "one":
        return not (preceded_by(_BEFORE_PRONOUN, text, start) or _AFTER_PRONOUN.match(text, end))
    if said.isascii():
        return said not in ("oh", "a")
    if _IDIOM.match(text, start):
        return False
    if len(said) > 2 or (len(said) == 2 and (said.strip(HAN_DIGITS) or said[0] in "零幺")):
        return True
    if _COUNTED.match(text, end):  # Two digits before a measure word are a guess: 两三个.
        return len(said) == 1 and not (said == "一" and preceded_by(_BEFORE_ARTICLE, text, start))
    return not _HAN_CHARACTER.match(text, end) and preceded_by(_BEFORE_LABEL, text, start) is not None


def _said(numeral: Numeral, text: str) -> str:
    return text[numeral.start : numeral.end]
