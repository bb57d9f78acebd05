"""The value of a Chinese numeral, in characters, figures or a mix such as 328万1138.48."""

import re
from decimal import Decimal

_PLAIN = str.maketrans("〇幺两壹贰叁肆伍陆柒捌玖拾佰仟点", "零一二一二三四五六七八九十百千.", ", ")
_FIGURES = str.maketrans("零一二三四五六七八九", "0123456789")
_SCALES = {"亿": 10**8, "万": 10**4, "千": 1_000, "百": 100, "十": 10}
_COUNT = re.compile(r"(?:\d*|[一二三四五六七八九])(?:\.[\d零一二三四五六七八九]+)?")


def chinese_digits(run: str) -> str:
    return run.translate(_PLAIN).translate(_FIGURES)


def chinese_quantity(run: str) -> Decimal | None:
    """None if it is not one number: 三四十 is "thirty or forty"."""
    try:
        return _value(run.translate(_PLAIN))
    except ValueError:
        return None


def _value(run: str) -> Decimal:
    run = run.lstrip("零")
    scale = next((scale for scale in _SCALES if scale in run), None)
    if scale is None:
        if not _COUNT.fullmatch(run):
            raise ValueError(run)
        return Decimal("0" + run.translate(_FIGURES))
    size, (count, _, rest) = _SCALES[scale], run.partition(scale)
    # A lone digit takes the next place down: 两千五 is 2500.
    remainder = _value(rest) * (size // 10 if len(rest) == 1 and rest not in _SCALES else 1)
    if remainder >= size:
        raise ValueError(run)
    return (_value(count) if count else Decimal(1)) * size + remainder
