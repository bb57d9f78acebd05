import pytest

from auricle.speech.engines.model import Alignment
from auricle.speech.recognition.words import timed_words
from auricle.speech.text.spelling import clean
from tests.recordings import silence


@pytest.mark.parametrize(
    ("raw", "language", "expected"),
    [
        (' He said "don\'t" - twice, 3.5%.', "en", ["He", "said", '"don\'t"', "- twice,", "3.5%."]),
        ("饕餮,我們用iPhone吧", "zh", ["饕", "餮，", "我", "们", "用", "iPhone", "吧。"]),
    ],
)
def test_words_follow_the_cleaned_text(vocabulary, raw, language, expected):
    tokens = vocabulary.encode(raw)
    alignment = Alignment(range(0, 10 * len(tokens) + 1, 10), [0.5] * len(tokens))
    words = timed_words(clean(raw, language, "simplified", True), tokens, alignment, vocabulary, silence(9))
    assert [word.text for word in words] == expected
    times = [time for word in words for time in (word.start_ms, word.end_ms)]
    assert times == sorted(times)
    assert all(word.start_ms < word.end_ms for word in words)
