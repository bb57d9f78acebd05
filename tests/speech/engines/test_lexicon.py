from auricle.speech.engines import Request
from auricle.speech.engines.whisper import model as whisper
from auricle.speech.engines.whisper.lexicon import CREDIT, is_nonsense, real_words
from auricle.speech.evaluation.text import error_rate
from tests.recordings import corpus


def test_real_words_are_favoured_and_neither_digits_nor_english_are(vocabulary):
    favour = real_words(vocabulary)
    texts = ("房地产", "放地产", "一二,七八", "Apple Pay 2024")
    assert [favour(tuple(vocabulary.encode(text))) / CREDIT for text in texts] == [2, 1, 0, 0]


def test_spelt_out_sounds_are_nonsense_but_short_answers_and_digits_are_not():
    texts = ("吐冷,吐烧,吐泊", "好的", "幺三八五零", "我要买房子")
    assert [is_nonsense(text) for text in texts] == [True, False, False, False]


def test_it_lowers_the_error_on_real_mandarin(onnx, monkeypatch):
    clips = corpus("mandarin")[::3]

    def error():
        heard = [onnx.transcribe(Request(clip.audio(), languages=("zh",))).text for clip in clips]
        return error_rate([clip.text for clip in clips], heard, "zh")

    favoured = error()
    monkeypatch.setattr(whisper, "real_words", lambda _: None)
    assert favoured < error()
