"""Clean-up of decoded text. It changes script, punctuation and spaces, but never the number of letters."""

import re
from functools import cache

from opencc import OpenCC

HAN = "\u3400-\u9fff\U00020000-\U0003134f"
_FULL_WIDTH = str.maketrans(",.?!:;﹐﹑﹖﹗", "，。？！：；，、？！")
_LEADING_MARKS = re.compile(r"^(?:[,，。 ]|[-.](?!\d))+")
_MARK_BY_HAN = re.compile(rf"(?<=[{HAN}]) ?[,.?!:;﹐﹑﹖﹗]|[,?!;](?= ?[{HAN}])")


def clean(text: str, language: str, script: str, complete: bool) -> str:
    text = _LEADING_MARKS.sub("", " ".join(text.replace("\ufffd", "").split()))
    if not letters(text):
        return ""
    if language == "ja" or not re.search(f"[{HAN}]", text):
        return text
    text = _MARK_BY_HAN.sub(lambda mark: mark[0].strip().translate(_FULL_WIDTH), text)
    text = re.sub(rf"(?<=[{HAN}]) (?=[{HAN}])", "，", text)  # Subtitles mark a pause with a space.
    text = re.sub(r" ?([，。？！：；、]) ?", r"\1", text)
    if complete and language == "zh" and (text[-1].isalnum() or text[-1] in "，、"):
        text = text.rstrip("，、") + "。"
    return in_script(text, script)


def full_stop(language: str) -> str:
    return "。" if language == "zh" else "."


def in_script(text: str, script: str) -> str:
    return _converter("t2s" if script == "simplified" else "s2tw").convert(text)


def letters(text: str) -> str:
    """The letters and digits of any script."""
    return "".join(filter(str.isalnum, text))


def spelling_of(text: str) -> str:
    """For comparing texts, whatever their case, script and punctuation."""
    return in_script(letters(text).casefold(), "simplified")


@cache
def _converter(name: str) -> OpenCC:
    return OpenCC(name)
