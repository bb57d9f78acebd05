"""Texts made comparable, and the errors between them. A unit is a word, a digit or a Chinese character."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

import jiwer
from cn2an import an2cn
from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishTextNormalizer

from ..entities.numbers import find_digit_strings
from ..entities.numerals import numerals
from ..entities.scanning import folded

_HAN = "[\u3007\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f]"
_FIGURES = r"(?<![\d.,])\d+(?:[.,]\d+)*+[%％]?"
_HAN_WITH_FIGURES = re.compile(rf"((?:{_FIGURES})?{_HAN}+(?:{_FIGURES})?)")
_DIGIT_BY_DIGIT = re.compile(r"0\d+|\d{7,}(?<!0000)|[\d.]{17,}")
_LEADING_ZERO = re.compile(r"(?<![\d.,])0\d+")


def units(text: str, language: str | None = "en") -> str:
    """The scored units of `text`, with spaces between them. Case, punctuation and spelling are evened out."""
    text = _without_groups(text)
    if language != "zh" and not has_chinese(text):
        return " ".join(_words(text, language))
    scored: list[str] = []
    for chinese, pieces in groupby(_HAN_WITH_FIGURES.split(text), _is_chinese):
        stretch = "".join(pieces)
        scored += _characters(stretch) if chinese else _words(stretch, language)
    return " ".join(scored)


def error_rate(references: Sequence[str], transcripts: Sequence[str], language: str | None) -> float:
    """Percent of units wrong."""
    said, heard = ([units(text, language) for text in texts] for texts in (references, transcripts))
    return 100 * jiwer.wer(said, heard)


def difference(said: str, heard: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """For two strings of units: each stretch that is `equal`, or a `substitute`, `delete` or `insert`."""
    aligned = jiwer.process_words(said, heard)
    for chunk in aligned.alignments[0]:
        yield (
            chunk.type,
            aligned.references[0][chunk.ref_start_idx : chunk.ref_end_idx],
            aligned.hypotheses[0][chunk.hyp_start_idx : chunk.hyp_end_idx],
        )


def errors(said: str, heard: str) -> int:
    """The edit distance between two strings of units."""
    return sum(max(len(old), len(new)) for kind, old, new in difference(said, heard) if kind != "equal")


def has_chinese(text: str) -> bool:
    return re.search(_HAN, text) is not None


def _without_groups(text: str) -> str:
    """Each string of digits in plain figures, however it was grouped or spelt."""
    for found in reversed(list(find_digit_strings(folded(text)))):
        text = f"{text[: found.start]} {found.value.removeprefix('+')} {text[found.end :]}"
    return text


def _is_chinese(piece: str) -> bool:
    """Figures with no word beside them are read in Chinese too."""
    return has_chinese(piece) or not any(map(str.isalpha, piece))


def _characters(text: str) -> list[str]:
    """Each number is spelt anew from its value, so 2500, 两千五 and 二千五百 come out alike."""
    text = re.sub(rf"({_FIGURES})(?<=%)", lambda match: f"百分之{match[1][:-1]}", folded(text))
    spelt, at = "", 0
    for numeral in numerals(text):
        is_year = len(numeral.value) == 4 and text[numeral.end :].lstrip().startswith("年")
        mode = "direct" if is_year or _DIGIT_BY_DIGIT.fullmatch(numeral.value) else "low"
        spelt, at = spelt + text[at : numeral.start] + an2cn(numeral.value, mode), numeral.end
    return re.findall(r"[^\W_]", spelt + text[at:])


def _words(text: str, language: str | None) -> list[str]:
    """A whole number counts by digit, so that its grouping does not matter."""
    english = language in ("en", "zh", None)
    text = _LEADING_ZERO.sub(lambda digits: " ".join(digits[0]), text)  # The normalizer would drop it.
    words = ["1" if english and word == "one" else word for word in _normalizer(english)(text).split()]
    return [unit for word in words for unit in (word if word.isdecimal() else [word])]


@cache
def _normalizer(english: bool) -> EnglishTextNormalizer | BasicTextNormalizer:
    return EnglishTextNormalizer() if english else BasicTextNormalizer()
