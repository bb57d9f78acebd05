"""E-mail addresses, written or dictated."""

from collections.abc import Iterator

from .numerals import BELOW_100, DIGIT_WORD, HAN_DIGITS, figures
from .scanning import Found, pattern

_SYMBOLS = {"dot": ".", "underscore": "_", "dash": "-", "hyphen": "-", "plus": "+"}
_HAN_SYMBOLS = {"点": ".", "下划线": "_", "横杠": "-"}
_NUMBER = rf"(?:\b(?:{BELOW_100}|{DIGIT_WORD})|[{HAN_DIGITS}])"
_SPELLED = r"(?<!')[a-z0-9](?: [a-z0-9]\b){1,30}"
_PART = rf"(?>(?:{_SPELLED}|{_NUMBER}|[a-z0-9]{{1,64}})(?: ?{_NUMBER}| \d{{1,12}}\b){{0,12}})"
_JOINT = rf"(?:[._+%'-]{{1,2}}| (?:{'|'.join(_SYMBOLS)}) | ?(?:{'|'.join(_HAN_SYMBOLS)}) ?)"
_NAME = rf"{_PART}(?:{_JOINT}{_PART}){{0,8}}"
_AT = pattern(r" ?(?:@|艾特|(?<![a-z])at(?![a-z])) ?")
_ADDRESS = pattern(rf"(?<![\w'])(?P<user>{_NAME})(?P<at>{_AT.pattern})(?=(?P<host>{_NAME}))")
_HOST = pattern(r"[a-z0-9.-]+\.[a-z]{2,}")
_SPOKEN = pattern(rf"\b(?:{'|'.join(_SYMBOLS)})\b|{'|'.join(_HAN_SYMBOLS)}|{_NUMBER}")
_BEFORE_A_WEBSITE = pattern(
    r"me|us|it|him|her|them|you|is|are|was|am|be|out|up|in|on|online|here|there|more|now|today|available|found"
    r"|\w+'(?:s|m|re)|(?:look|work|shop|order|visit|book|start|arriv)(?:s|e|ed|ing)?|bought|account|website|site"
)


def find_emails(text: str) -> Iterator[Found]:
    if not _AT.search(text):
        return
    at = 0
    while match := _ADDRESS.search(text, at):
        at = match.end()  # What is no host may be the next user: "me at john at example dot com".
        user, host = _written(match["user"]), _written(match["host"])
        if _HOST.fullmatch(host) and not ("at" in match["at"] and _BEFORE_A_WEBSITE.fullmatch(user)):
            at = match.end("host")
            yield Found("email", match.start(), at, f"{user}@{host}")


def _written(said: str) -> str:
    if said.isascii() and " " not in said:
        return said
    symbols = _SYMBOLS | _HAN_SYMBOLS
    return _SPOKEN.sub(lambda word: symbols.get(word[0]) or figures(word[0]), said).replace(" ", "")
