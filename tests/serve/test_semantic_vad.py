import pytest

from auricle.serve.openai.config import Input
from tests.driver import LIBRARY


@pytest.mark.parametrize(
    ("fields", "changes"),
    [
        ({"turn_detection": {"type": "semantic_vad"}}, {"eagerness": "medium", "pause_ms": 64}),
        (
            {
                "turn_detection": {"type": "semantic_vad", "eagerness": "low"},
                "noise_reduction": {"type": "far_field"},
            },
            {"eagerness": "low"},
        ),
        ({"turn_detection": {"type": "server_vad"}}, {}),
    ],
)
def test_semantic_vad_starts_the_early_transcript_sooner_except_in_a_room(fields, changes):
    assert Input(**fields).to_configure(LIBRARY).vad == {"mode": "server"} | changes
