"""Reading single numbers, in figures, English words or Chinese characters."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from text_to_num import text2num

from ..text.spelling import letters
from .chinese import chinese_digits, chinese_quantity
from .scanning import folded, pattern

UNITS = "one|two|three|four|five|six|seven|eight|nine"
TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
BELOW_100 = rf"(?:(?:{TENS})(?:[ -](?:{UNITS}))?|{TEENS}|{UNITS})\b"
DIGIT_WORD = rf"(?:zero|oh|{UNITS})\b"
HAN_DIGITS = "零〇一幺二两三四五六七八九壹贰叁肆伍陆柒捌玖"
HAN_SCALES = "十百千万亿拾佰仟"
MEASURE = (
    "(?:[个位名只条张件份杯瓶碗盒包袋箱本台辆部套间双对次遍趟岁天周年月号楼层斤克米吨升人晚倍折]"
    "|分钟|秒|小时|公[里斤分]|星期)"
)
"""The Chinese words that follow a count."""

_SCALES = "hundred|thousand|million|billion"
_WORD = rf"(?:{TENS}|{TEENS}|{UNITS}|{_SCALES})\b"
_LINK = r"(?:[ -]|(?<=undred|ousand|illion) and )"  # A look-behind has one width.
_HAN = HAN_DIGITS + HAN_SCALES
_COUNT_IN_FIGURES = rf"(?:\d{{1,3}}(?:,\d{{3}}){{1,2}}|\d{{1,8}})(?:\.\d{{1,8}})? ?(?=[{HAN_SCALES}])"
_REST_IN_FIGURES = (
    rf"(?:(?<=[{HAN_SCALES}])|(?<=[{HAN_SCALES}]零)|(?:(?<=\d[万亿])|(?<=\d [万亿])) )"
    r"(?:\d,\d{3}|\d{1,4})(?!\d)(?:\.\d{1,8})?(?: (?=[万亿]))?"
)
# Without a unit, 3点30 is a time.
_DECIMALS_OF_A_SUM = rf"点[\d{HAN_DIGITS}]{{1,8}}(?:[万亿]|(?=[元块]|美元))"
_NUMERAL = pattern(
    rf"(?P<idiom>[统唯]一|万一(?![{_HAN}]*[万亿])|一(?=共)|[大着登]陆|[队入退]伍|收拾)"
    rf"|(?P<chinese>(?:{_COUNT_IN_FIGURES}|\d{{1,8}}(?={_DECIMALS_OF_A_SUM})|[{_HAN}])"
    rf"(?:(?!一共)[{_HAN}]|{_REST_IN_FIGURES})*"
    rf"(?:点[{HAN_DIGITS}]++(?![十刻点滴\d]|分(?!钟))[万亿]{{0,2}}|{_DECIMALS_OF_A_SUM}"
    rf"|(?<=[{_HAN}])\.\d{{1,8}}(?=[元块]))?)"
    r"|(?P<dotted>\d{3}\.\d{3}\.\d{4}\b)"
    r"|(?P<figures>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])(?<![^\0-~])\.\d+)"
    rf"|\b(?:(?P<times>double|triple)[ -](?P<repeated>{DIGIT_WORD}|\d\b)"
    r"|(?P<zero>zero|oh)\b"
    rf"|(?P<english>(?:a (?={_SCALES})|(?!{_SCALES})){_WORD}(?:{_LINK}{_WORD}){{0,24}})"
    r"|(?P<article>a)(?= (?:dollar|buck|euro)\b))"
)
_FRACTION = pattern(
    rf"(?: point(?P<decimals>(?: {DIGIT_WORD}){{1,12}}| {BELOW_100})|(?P<half> and a half\b))?"
    rf"(?P<scale>(?: (?:{_SCALES})\b){{1,2}}|k\b)?"
)
_NUMBER_WORD = pattern(_WORD)
_HUNDRED_THEN_DIGITS = pattern(rf"(?<=hundred) {DIGIT_WORD} {DIGIT_WORD}")
LONGEST_QUANTITY = 24


@dataclass(frozen=True)
class Numeral:
    start: int
    end: int
    value: str
    """In figures, with any leading zeros."""
    dictated: bool
    """Whether it was given as bare digits, as the groups of a phone number are."""


def numerals(text: str) -> Iterator[Numeral]:
    """All that could be numbers in a folded text. Context decides whether "one" or 一 is meant as one."""
    at = 0
    while match := _NUMERAL.search(text, at):
        at = match.end()
        if numeral := _read(match):
            at = numeral.end
            yield numeral


def figures(text: str) -> str:
    """The digits of all the numbers in `text`, run together: "twenty oh five" is 2005."""
    return "".join(numeral.value for numeral in numerals(text))


def only_digits(text: str) -> str | None:
    """The digits of a text that says nothing else."""
    plain = folded(text)
    found = list(numerals(plain))
    digits = "".join(numeral.value for numeral in found)
    explained = sum(len(letters(plain[numeral.start : numeral.end])) for numeral in found)
    return digits if digits.isdigit() and explained == len(letters(plain)) else None


def _read(match: re.Match[str]) -> Numeral | None:
    start, end = match.span()
    match match.lastgroup:
        case "chinese":
            value = _chinese(match[0])
            return Numeral(start, end, value, not match[0].strip(HAN_DIGITS)) if value else None
        case "dotted":
            return Numeral(start, end, match[0].replace(".", ""), True)
        case "repeated":
            return Numeral(start, end, figures(match["repeated"]) * (2 + (match["times"] == "triple")), True)
        case "article":
            return Numeral(start, end, "1", False)
        case "zero":
            whole = Numeral(start, end, "0", True)
        case "figures":
            value = match[0].replace(",", "")
            whole = Numeral(start, end, "0" + value if value[0] == "." else value, match[0].isdigit())
        case "english":
            whole = _english(match)
        case _:
            return None
    return whole and _with_fraction(whole, match.string)


def _english(run: re.Match[str]) -> Numeral | None:
    """The longest start of a run of number words that is one number."""
    text, start = run.string, run.start()
    digits = _HUNDRED_THEN_DIGITS.search(text, start, run.end() + len(" zero"))  # Eight hundred, five five…
    for word in reversed(list(_NUMBER_WORD.finditer(text, start, digits.start() if digits else run.end()))):
        try:
            value = text2num(text[start : word.end()].removeprefix("a "), "en")
        except ValueError:
            continue
        return Numeral(start, word.end(), str(value), value < 10)
    return None


def _with_fraction(whole: Numeral, text: str) -> Numeral:
    rest = _FRACTION.match(text, whole.end)
    if not rest or not rest[0] or len(whole.value) > LONGEST_QUANTITY:
        return whole
    value = Decimal(whole.value) + Decimal("0." + ("5" if rest["half"] else figures(rest["decimals"] or "")))
    for scale in (rest["scale"] or "").split():
        value = (value * (1000 if scale == "k" else text2num(scale, "en"))).normalize()
    return Numeral(whole.start, rest.end(), f"{value:f}", False)


def _chinese(run: str) -> str | None:
    if not run.strip(HAN_DIGITS):
        return chinese_digits(run)
    if run[0] in "百千万亿佰仟" or len(run) > LONGEST_QUANTITY:  # 千万 is "by all means".
        return None
    value = chinese_quantity(run)
    return None if value is None else f"{value.normalize():f}"
