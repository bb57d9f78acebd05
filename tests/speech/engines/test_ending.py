from auricle.speech.engines import Request
from tests.recordings import scene, spoken


def test_a_whole_sentence_is_likelier_to_be_over_than_its_start(engine):
    whole = engine.transcribe(Request(scene("delivery", 0.2), languages=("en",), word_timestamps=True))
    start = scene(spoken("delivery")[: whole.words[2].end_ms * 16], 0.2)
    assert engine.transcribe(Request(start, languages=("en",))).completeness < 0.25 < 0.5 < whole.completeness
