"""Words that turn a request into its opposite."""

from collections.abc import Iterator

from .scanning import Found, pattern

_HARMLESS = (
    r"\b(?:no (?:problem|worries|doubt|wonder|matter)|not (?:only|bad)|why not)\b"
    r"|不错|[对了]不起|不好意思|不用?客气|不用谢|差不多|不得[不了]|不过|不仅|不但|不管|不论|不然|不久|不少|不断|不如"
    r"|怪不得|说不定|要不就|没有?(?:关系|问题|错|事)|[淹沉埋出]没"
    r"|[特分区差性类级个告识辨派离鉴]别|别[人的处墅扭名致]"
    r"|(?P<asked>[^\0-~不没，。]{1,2})[不没](?P=asked)"  # 是不是 and 有没有 ask a question.
)
_NEGATION = pattern(
    rf"{_HARMLESS}|(?P<negation>"
    r"\b(?:no|nope|nah|not|never|none|nothing|nobody|nowhere|neither|nor|without|cannot|[a-z]{2,6}n't"
    r"|(?:do|does|did|is|are|was|were|has|have|ca|wo|could|would|should)nt)\b"
    r"|不(?:可以|需要|同意|[是要对用行能想会必])?|没有?|别|勿|甭|无[法需须]|并非|[尚并从]未|未[能曾经]|否[定认])"
)


def find_negations(text: str) -> Iterator[Found]:
    for match in _NEGATION.finditer(text):
        if match["negation"]:
            yield Found("negation", *match.span(), match[0])
