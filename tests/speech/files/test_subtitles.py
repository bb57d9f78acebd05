from auricle.speech.engines import Word
from auricle.speech.events import Final
from auricle.speech.files.subtitles import cues, srt, vtt
from auricle.speech.text.words import join_texts


def final(text, units=None, start_ms=0):
    words = units and tuple(
        Word(u, start_ms + 300 * n, start_ms + 300 * (n + 1)) for n, u in enumerate(units)
    )
    return Final.model_construct(text=text, words=words, start_ms=start_ms, end_ms=start_ms + 2_000)


def test_both_formats_without_word_times():
    finals = [final("Fish & <chips>\n\n--> now", start_ms=3_723_004)]
    assert "".join(srt(finals)) == "1\n01:02:03,004 --> 01:02:05,004\nFish & <chips> --> now\n\n"
    assert (
        "".join(vtt(finals))
        == "WEBVTT\n\n01:02:03.004 --> 01:02:05.004\nFish &amp; &lt;chips&gt; --&gt; now\n\n"
    )


def test_a_long_final_is_cut_at_sentences_into_cues_that_fit():
    text = "That is what she said. " + "and then " * 20 + "it ended."
    pieces = list(cues(final(text, text.split())))
    assert pieces[0] == (0, 1_500, "That is what she said.")
    assert " ".join(cue.text for cue in pieces) == text
    assert all(len(cue.text) <= 84 and cue.end_ms - cue.start_ms <= 7_000 for cue in pieces)


def test_chinese_gets_no_spaces():
    pieces = cues(final("今天天气很好。我们走吧。", ["今天", "天气", "很", "好。", "我们", "走吧。"]))
    assert [cue.text for cue in pieces] == ["今天天气很好。", "我们走吧。"]
    assert join_texts(["你好。", "Hello.", "再见。"]) == "你好。Hello. 再见。"
