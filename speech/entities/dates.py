"""Days and months, named outright or counted from today."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta

from dateutil.parser import parserinfo
from dateutil.relativedelta import relativedelta
from text_to_num import alpha2digit

from .numerals import BELOW_100, HAN_DIGITS, TEENS, TENS, UNITS, figures
from .scanning import Found, pattern, without

RECENT = timedelta(days=31)
"""A date without a year is the next such day, unless it passed so lately."""

Readings = list[date] | list[str]
"""The likeliest first."""

_MONTHS = {name.lower(): number for number, names in enumerate(parserinfo.MONTHS, 1) for name in names}
_WEEKDAYS = {names[-1].lower(): number for number, names in enumerate(parserinfo.WEEKDAYS)}
_HAN_WEEKDAYS = dict(zip("一二三四五六日天", (0, 1, 2, 3, 4, 5, 6, 6), strict=True))
_DAYS_AWAY = {
    **dict.fromkeys(("today", "tonight", "今天", "今日", "今晚", "今早"), 0),
    **dict.fromkeys(("tomorrow", "明天", "明日", "明晚", "明早"), 1),
    **dict.fromkeys(("yesterday", "last night", "昨天", "昨日", "昨晚"), -1),
    **{"day after tomorrow": 2, "后天": 2, "大后天": 3, "day before yesterday": -2, "前天": -2, "大前天": -3},
}
_STEPS = {
    "next": 1,
    "last": -1,
    "下": 1,
    "下下": 2,
    "上": -1,
    "上上": -2,
    "明": 1,
    "后": 2,
    "去": -1,
    "前": -2,
}
_PERIODS = {
    **dict.fromkeys(("day", "天"), relativedelta(days=1)),
    **dict.fromkeys(("week", "周", "星期", "礼拜"), relativedelta(weeks=1)),
    **dict.fromkeys(("month", "个月"), relativedelta(months=1)),
}

_WEEKDAY = "|".join(_WEEKDAYS)
_AFTER_SUBJECT = r"(?<=\b(?:it|he|we) )|(?<=\b(?:you|she) )|(?<=\bi )|(?<=\b(?:they|that) )"
_MONTH = (
    rf"(?!(?:{_AFTER_SUBJECT})ma(?:y|rch)\b|may (?:be|have|not|i|we|need|one day)\b)"
    rf"(?P<month>{'|'.join(_MONTHS)})\b"
)
_ORDINAL = (
    r"(?:(?:twenty|thirty)[ -])?(?:first|second|third|fourth|fifth|sixth|seventh|eighth|ninth)"
    rf"|twelfth|(?:{TEENS})th|twentieth|thirtieth|\d\d?(?:st|nd|rd|th)?"
)
_YEAR = (
    rf"(?P<year>(?:19|20)\d\d\b|two thousand(?:(?: and)? {BELOW_100})?"
    rf"|(?:nineteen|twenty)[ -](?:oh (?:{UNITS})\b|(?={TENS}|{TEENS}){BELOW_100}))"
)
_ON_WEEKDAY = rf"\b(?:(?:{_WEEKDAY}),? )?"
_HAN_COUNT = rf"(?<![\d{HAN_DIGITS}十百千万.])(?:\d{{1,3}}|[{HAN_DIGITS}十]{{1,3}})"
_HAN_YEAR = rf"(?:(?P<year>\d{{4}}|\d\d|[{HAN_DIGITS}]{{4}}) ?年 ?|(?P<years>[今明后去前])年)"
_HAN_DAY = rf" ?(?P<day>{_HAN_COUNT})(?: ?[日号]|(?![^\0-/:-~，。]|\.\d))"
_HAN_WEEK = "(?:周|星期|礼拜)"
_HAN_STEP = "(?P<step>下下?|(?<![早晚马加])上上?|这|本)个?"
_COUNT = rf"(?P<count>{BELOW_100}|\d{{1,3}}|a)"


def find_dates(text: str, today: date) -> Iterator[Found]:
    for form, read in _FORMS:
        found = []
        for match in form.finditer(text):
            with suppress(ValueError, OverflowError):  # There is no such day.
                readings = [str(reading) for reading in read(match, today)]
                if readings:
                    found.append(Found("date", *match.span(), readings[0], len(set(readings)) > 1))
        text = without(text, found) if found else text
        yield from found


def _named(match: re.Match[str], today: date) -> Readings:
    parts = match.groupdict()
    month = _MONTHS.get(parts["month"]) or _integer(parts["month"])
    if parts.get("year"):
        year = _full_year(_integer(parts["year"]), today)
    elif parts.get("years"):
        year = today.year + _STEPS.get(parts["years"], 0)
    else:
        coming = _existing(*((today.year + ahead, month, _integer(parts["day"])) for ahead in range(-1, 9)))
        return [day for day in coming if day >= today - RECENT][:1]
    if not parts.get("day"):
        return [date(year, month, 1).isoformat()[:7]]
    return [date(year, month, _integer(parts["day"]))]


def _in_figures(match: re.Match[str], today: date) -> Readings:
    first, second, year = int(match["first"]), int(match["second"]), _full_year(int(match["year"]), today)
    return _existing((year, first, second), (year, second, first))


def _day_of_month(match: re.Match[str], today: date) -> Readings:
    month = today + relativedelta(months=_STEPS.get(match["step"], 0))
    return [month.replace(day=_integer(match["day"]))]


def _nearby(match: re.Match[str], today: date) -> Readings:
    return [today + timedelta(_DAYS_AWAY[match["name"]])]


def _counted(match: re.Match[str], today: date) -> Readings:
    count = 1 if match["count"] == "a" else _integer(match["count"])
    if len(match["count"]) > 1 and not match["count"].strip(HAN_DIGITS):  # 两三天 is "two or three days".
        return []
    return [today + _PERIODS[match["period"]] * (-count if match.groupdict().get("ago") else count)]


def _english_weekday(match: re.Match[str], today: date) -> Readings:
    weekday, step = _WEEKDAYS[match["weekday"]], match["step"] or match["week"]
    if match["week"]:
        return [_in_week(today, _STEPS.get(step, 0), weekday)]
    if step == "last":
        return [today + relativedelta(weeks=-1, weekday=weekday)]
    if step == "next":  # People differ on whether it is the coming one or next week's.
        return [_in_week(today, 1, weekday), today + relativedelta(days=1, weekday=weekday)]
    return [today + relativedelta(weekday=weekday)]


def _chinese_weekday(match: re.Match[str], today: date) -> Readings:
    weekday = _HAN_WEEKDAYS[match["weekday"]]
    if match["step"]:
        return [_in_week(today, _STEPS.get(match["step"], 0), weekday)]
    return [today + relativedelta(weekday=weekday)]


def _in_week(today: date, weeks: int, weekday: int) -> date:
    return today + timedelta(weeks=weeks, days=weekday - today.weekday())


def _existing(*candidates: tuple[int, int, int]) -> list[date]:
    days = []
    for candidate in candidates:
        with suppress(ValueError):
            days.append(date(*candidate))
    return days


def _full_year(year: int, today: date) -> int:
    """Two digits mean at most 20 years ahead."""
    return year if year > 99 else today.year + 20 - (today.year + 20 - year) % 100


def _integer(said: str) -> int:
    return int(figures(alpha2digit(said, "en", 0) if said.endswith(("st", "nd", "rd", "th")) else said))


_FORMS: list[tuple[re.Pattern[str], Callable[[re.Match[str], date], Readings]]] = [
    (pattern(source), read)
    for source, read in (
        (r"(?<![\d/.-])(?P<year>(?:19|20)\d\d)([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)(?!-?\d)", _named),
        (
            r"(?<![\d/.-])(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2"
            r"(?P<year>(?:19|20)\d\d|(?<=/)\d\d)(?!-?\d)",
            _in_figures,
        ),
        (rf"{_ON_WEEKDAY}(?:the )?(?P<day>{_ORDINAL}) (?:of )?{_MONTH}(?! \d\d?\b)(?:,? {_YEAR})?", _named),
        (rf"\b{_MONTH},? (?:of )?{_YEAR}(?![ -]?(?:{TENS}|{TEENS}|{UNITS}))", _named),
        (rf"{_ON_WEEKDAY}{_MONTH}\.? (?:the )?(?P<day>{_ORDINAL}|{BELOW_100})\b(?:,? {_YEAR})?", _named),
        (rf"{_HAN_YEAR}?(?P<month>{_HAN_COUNT}) ?月{_HAN_DAY}(?:{_HAN_WEEK}[一二三四五六日天])?", _named),
        (rf"{_HAN_YEAR}(?P<month>{_HAN_COUNT}) ?月份?", _named),
        (rf"{_HAN_STEP}月的?{_HAN_DAY}", _day_of_month),
        (rf"\b(?:the )?(?P<day>{_ORDINAL}) of (?P<step>this|next|last) month\b", _day_of_month),
        (rf"\b{_COUNT} (?P<period>day|week|month)s? (?:from (?:now|today)|(?P<ago>ago))\b", _counted),
        (rf"\bin {_COUNT} (?P<period>day|week|month)s?\b", _counted),
        (rf"(?P<count>{_HAN_COUNT})个??(?P<period>天|周|星期|礼拜|个月)[以之]?(?:后|(?P<ago>前))", _counted),
        (rf"\b(?:the (?=day))?(?P<name>{'|'.join(filter(str.isascii, _DAYS_AWAY))})\b", _nearby),
        (
            r"(?!(?<=[以然之最目提先])[前后]|(?<=[说证表聪])明|(?<=[如至当])今)"  # As in 以后天气.
            rf"(?P<name>{'|'.join(name for name in _DAYS_AWAY if not name.isascii())})",
            _nearby,
        ),
        (
            rf"\b(?<!every )(?:(?P<step>this|next|last) )?(?P<weekday>{_WEEKDAY})\b"
            r"(?: (?:of )?(?P<week>this|next|last) week\b)?",
            _english_weekday,
        ),
        (
            rf"(?:{_HAN_STEP}|(?<![每个\d{HAN_DIGITS}十])){_HAN_WEEK}"
            r"(?!一[共起定直般样些]|天[气天]|日[程期]|.[次天十百千])(?P<weekday>[一二三四五六日天])",
            _chinese_weekday,
        ),
    )
]
