"""Text as it is spoken, so that two ways to write the same words compare equal."""

import re
import unicodedata
from typing import Literal

from cn2an import an2cn

from ..text.spelling import HAN, in_script

Language = Literal["en", "zh"]
Words = tuple[str, ...]

MAX_PLAIN_DIGITS = 6  # A longer run without commas is a phone or an order number.
MAX_DIGITS = 15
# A symbol is a word too: dropping it would say "5" for "€5".
_WORD = re.compile(rf"[{HAN}]|[^\W_{HAN}]+|[$¢-¥₠-⃀%‰&@#+=<>/°−]")
_NUMBER = re.compile(
    r"(?P<minus>(?<![0-9A-Za-z])[-−])?(?P<currency>[$¥￥])?"
    r"(?P<whole>\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.(?P<fraction>\d+))?(?P<percent>[%％])?"
)
_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_SCALES = {10**12: "trillion", 10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}


def language_of(text: str) -> Language:
    return "zh" if re.search(f"[{HAN}]", text) else "en"


def spoken_words(text: str) -> Words:
    """Without case, punctuation, digits or traditional script. A Chinese character counts as a word."""
    language = language_of(text)
    text = spell_numbers(unicodedata.normalize("NFKC", text), language)
    text = in_script(text, "simplified") if language == "zh" else text
    return tuple(_WORD.findall(re.sub("['’]", "", text.casefold())))


def spell_numbers(text: str, language: Language) -> str:
    return _NUMBER.sub(_in_chinese if language == "zh" else _in_english, text)


def _in_chinese(number: re.Match[str]) -> str:
    def digits(run: str) -> str:
        return "".join("零一二三四五六七八九"[int(digit)] for digit in run)

    whole, value, fraction = _parts(number)
    fraction = fraction.rstrip("0") if number["currency"] else fraction
    said = (digits(whole) if value is None else an2cn(value)) + (fraction and f"点{digits(fraction)}")
    unit = {None: "", "$": "美元"}.get(number["currency"], "元")
    return f"{'负' if number['minus'] else ''}{'百分之' if number['percent'] else ''}{said}{unit}"


def _in_english(number: re.Match[str]) -> str:
    whole, value, fraction = _parts(number)
    said = [_SMALL[int(digit)] for digit in whole] if value is None else [_cardinal(value)]
    if number["currency"] == "$" and len(fraction) <= 2:
        said.append("dollar" if value == 1 else "dollars")
        if cents := int(fraction.ljust(2, "0")):
            said += ["and", _cardinal(cents), "cent" if cents == 1 else "cents"]
    else:
        said += ["point", *(_SMALL[int(digit)] for digit in fraction)] if fraction else []
        said += {None: [], "$": ["dollars"]}.get(number["currency"], ["yuan"])
    words = " ".join(["minus"] * bool(number["minus"]) + said + ["percent"] * bool(number["percent"]))
    before, after = number.string[number.start() - 1 : number.start()], number.string[number.end() :][:1]
    return " " * before.isalpha() + words + " " * after.isalpha()  # As in "B12".


def _parts(number: re.Match[str]) -> tuple[str, int | None, str]:
    """The digits before the point, their value unless they are read one by one, and the digits after."""
    whole, fraction = number["whole"].replace(",", ""), number["fraction"] or ""
    is_amount = number["currency"] or fraction or "," in number["whole"]
    one_by_one = whole.startswith("0") or len(whole) > (MAX_DIGITS if is_amount else MAX_PLAIN_DIGITS)
    return whole, None if one_by_one else int(whole), fraction


def _cardinal(value: int) -> str:
    if value < 20:
        return _SMALL[value]
    if value < 100:
        head, rest = _TENS[value // 10 - 2], value % 10
    else:
        scale = next(scale for scale in _SCALES if scale <= value)
        head, rest = f"{_cardinal(value // scale)} {_SCALES[scale]}", value % scale
    return f"{head} {_cardinal(rest)}" if rest else head
