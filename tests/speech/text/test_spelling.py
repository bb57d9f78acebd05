import pytest

from auricle.speech.text.spelling import clean


@pytest.mark.parametrize(
    ("raw", "language", "cleaned"),
    [
        (" - Hello,  there.", "en", "Hello, there."),
        (" -5 degrees", "en", "-5 degrees"),
        (" ...", "en", ""),
        ("請問,價格是3.5元嗎?", "zh", "请问，价格是3.5元吗？"),
        ("好的 我用 iPhone 付款,", "zh", "好的，我用 iPhone 付款。"),
        ("日本語の電話", "ja", "日本語の電話"),
    ],
)
def test_clean_up(raw, language, cleaned):
    assert clean(raw, language, "simplified", complete=True) == cleaned
