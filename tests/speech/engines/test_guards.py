import numpy as np
import pytest

from auricle.speech.engines import Request
from auricle.speech.engines.whisper.guards import is_suspect


@pytest.mark.parametrize(
    "text", ["Ha-ha!", "AHHHHH!", "Ah! Ah! Ah!", "Ow!", "哈哈哈。", "Oh.", "Eight.", "Half."]
)
def test_a_cry_needs_more_evidence_than_a_word(text):
    assert is_suspect(text, Request(np.zeros(1, np.float32))) == (text not in ("Oh.", "Eight.", "Half."))
