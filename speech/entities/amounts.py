"""Sums of money."""

from collections.abc import Iterator
from decimal import Decimal

from ..text.spelling import HAN
from .numerals import BELOW_100, HAN_DIGITS, HAN_SCALES, LONGEST_QUANTITY, MEASURE, Numeral, figures, numerals
from .scanning import Found, pattern, preceded_by

_CURRENCIES = {  # What stands before the number, and what stands after it.
    "HKD": (r"hk\$|\bhkd|港币", r"hong kong dollars?|hkd|港[币元]"),
    "TWD": (r"nt\$|\btwd|新?台币", r"twd|[元块]?新?台币"),
    "CAD": (r"\bca?\$|\bcad", r"canadian dollars?|cad|加元"),
    "AUD": (r"\bau?\$|\baud", r"australian dollars?|aud|澳元"),
    "USD": (r"(?:us)?\$|\busd", r"(?:us )?dollars?|bucks?|usd|块?美[元金]"),
    "EUR": (r"€|\beur", r"euros?|eur|€|欧元"),
    "GBP": (r"£|\bgbp", r"pounds?(?!s? of\b)(?: sterling)?|quid|gbp|英镑"),
    "JPY": (r"\bjpy", r"yen|jpy|日元"),
    "CNY": (r"¥|\brmb|\bcny|人民币", r"yuan|renminbi|rmb|cny|kuai|[元块]?人民币|块钱?|[元圆](?![旦素宵化])"),
}
_BEFORE = pattern(f"(?:{'|'.join(f'(?P<{code}>{signs})' for code, (signs, _) in _CURRENCIES.items())}) ?$")
_AFTER = pattern(
    f"[ -]?多?(?:{'|'.join(f'(?P<{code}>{names})' for code, (_, names) in _CURRENCIES.items())})(?![a-z])"
)
_CENTS = r"(?:(?P<USD>cents?)|(?P<GBP>pence))\b"
_ONLY_SMALL_CHANGE = pattern(rf" {_CENTS}|(?P<CNY>分钱)")
_HUNDREDTHS = rf"(?P<hundredths>(?:oh )?{BELOW_100}|\d\d?\b)"
_AND_CENTS = pattern(rf",? (?:and )?{_HUNDREDTHS} {_CENTS}")
_BARE_CENTS = pattern(rf" {_HUNDREDTHS}(?=$|[^\w ](?!\w)| (?:please|for|each|in|to|per|a|and|on|plus)\b)")
_DIGIT = f"[{HAN_DIGITS}0-9]"
_ENDS_THE_SUM = rf"(?![{HAN_SCALES}0-9块元]|{MEASURE}|(?<=一)[{HAN}])"  # 十块三个 is "three for ten".
_FEN = rf"(?P<fen>{_DIGIT})(?:分(?!钟)钱?|{_ENDS_THE_SUM})"
_JIAO_AND_FEN = pattern(rf"(?:零|(?P<jiao>{_DIGIT})(?:[毛角]钱?|(?=\d\D|\d$)|{_ENDS_THE_SUM}))(?:{_FEN})?")
_ONLY_JIAO = pattern(rf"[毛角](?:钱|{_FEN}|(?![{HAN}]))")
_PIECES_OF = pattern(rf"(?<=块)(?![{HAN_DIGITS}的了吧吗呢啊呀多左就给是到或和还也都能可够行])[{HAN}]")
_TOGETHER = pattern(rf"(?<=[在这那到]一块)|(?<=一块)(?![{HAN_DIGITS}])[{HAN}]")
_PRICE_CUE = pattern(
    r"\b(?:costs?|pay|paid|owes?|charged?|refund|(?:price|total|bill|balance|fare|fee)(?: is| was| of|'s)?"
    r"|comes to)(?: me| you| us)? $"
)
_TWO_DIGITS = pattern(rf" (?P<hundredths>oh \w+|{BELOW_100})")


def find_amounts(text: str) -> Iterator[Found]:
    """Values are like "15.50 USD", with decimals only for a fraction."""
    end = 0
    for numeral in numerals(text):
        if numeral.start >= end and len(numeral.value) <= LONGEST_QUANTITY:
            amount = _with_currency(numeral, text) or _small_change(numeral, text) or _price(numeral, text)
            if amount and amount.start >= end:
                end = amount.end
                yield amount


def _with_currency(numeral: Numeral, text: str) -> Found | None:
    before, after = preceded_by(_BEFORE, text, numeral.start), _AFTER.match(text, numeral.end)
    named = before or after
    if not named:
        return None
    start, end = before.start() if before else numeral.start, after.end() if after else numeral.end
    value = Decimal(numeral.value)
    if not before and ((value <= 10 and _PIECES_OF.match(text, end)) or _is_together(numeral, text, end)):
        return None
    if text[end - 1] in "块元圆钱" and (change := _JIAO_AND_FEN.match(text, end)):
        value += _fraction(change["jiao"], change["fen"])
        end = change.end()
    elif cents := _AND_CENTS.match(text, end) or (after and _BARE_CENTS.match(text, end)):
        value += _fraction(None, cents["hundredths"])
        end = cents.end()
    # 两三块 is "two or three".
    guess = numeral.dictated and len(numeral.value) > 1 and not text[numeral.start].isascii()
    return Found("amount", start, end, _written(value, named.lastgroup), ambiguous=guess)


def _is_together(numeral: Numeral, text: str, end: int) -> bool:
    return numeral.value == "1" and _TOGETHER.match(text, end) is not None and text[end - 1] == "块"


def _small_change(numeral: Numeral, text: str) -> Found | None:
    if unit := _ONLY_SMALL_CHANGE.match(text, numeral.end):
        value = Decimal(numeral.value) / 100
        return Found("amount", numeral.start, unit.end(), _written(value, unit.lastgroup))
    if unit := _ONLY_JIAO.match(text, numeral.end):
        value = Decimal(numeral.value) / 10 + _fraction(None, unit["fen"])
        return Found("amount", numeral.start, unit.end(), _written(value, "CNY"))
    return None


def _price(numeral: Numeral, text: str) -> Found | None:
    """Next to a word of money, "fifteen fifty" is 15.50, though it could be 1550."""
    cents = _TWO_DIGITS.match(text, numeral.end)
    if not cents or len(numeral.value) > 2 or len(figures(cents[0])) != 2:
        return None
    after = _AFTER.match(text, cents.end())
    if not after and not preceded_by(_PRICE_CUE, text, numeral.start):
        return None
    value = _written(Decimal(numeral.value) + _fraction(None, cents[0]), after.lastgroup if after else None)
    return Found("amount", numeral.start, (after or cents).end(), value, ambiguous=True)


def _fraction(tenths: str | None, hundredths: str | None) -> Decimal:
    return Decimal(figures(tenths or "0") or 0) / 10 + Decimal(figures(hundredths or "0") or 0) / 100


def _written(value: Decimal, currency: str | None) -> str:
    whole, _, fraction = f"{value.normalize():f}".partition(".")
    number = f"{whole}.{fraction:0<2}" if fraction else whole
    return f"{number} {currency}" if currency else number
