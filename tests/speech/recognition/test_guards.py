import numpy as np
import pytest

from auricle.speech.engines import Request
from auricle.speech.recognition.guards import is_suspect
from tests.recordings import silence


@pytest.mark.parametrize(
    "text", ["Ha-ha!", "AHHHHH!", "Ah! Ah! Ah!", "Ow!", "哈哈哈。", "Oh.", "Eight.", "Half."]
)
def test_a_cry_needs_more_evidence_than_a_word(text):
    assert is_suspect(text, Request(np.zeros(1, np.float32))) == (text not in ("Oh.", "Eight.", "Half."))


@pytest.mark.parametrize(
    ("text", "suspect"),
    [
        ("Thanks for watching!", True),
        ("Please subscribe to my channel.", True),
        ("I want to unsubscribe.", False),
        ("How do I subscribe?", False),
        ("我想取消订阅。", False),
        ("是", False),
        ("Thank you.", False),
        ("字幕由志願者提供", True),
        ("Ray, Auricle, Ray.", True),
        ("The caller", True),
        ("Thank you, Ray, that is all.", False),
    ],
)
def test_subtitle_phrases_and_echoes_are_suspect(text, suspect):
    request = Request(silence(1), prompt="The caller is angry. 这是客服。", hotwords=("Auricle", "Ray"))
    assert is_suspect(text, request) == suspect
