"""Each metric on turns and events that are made by hand, so that its value is known."""

import pytest

from auricle.speech.evaluation.boundaries import score_boundaries
from auricle.speech.evaluation.metrics import Sheet
from auricle.speech.evaluation.recognition import score_recognition, score_recovery
from auricle.speech.evaluation.recording import Said
from auricle.speech.evaluation.scene import Overlap, Passage, Truth
from auricle.speech.evaluation.state import score_captions, score_order, score_repeats
from auricle.speech.evaluation.turns import Turn
from auricle.speech.events import Final, SpeechStarted


def turn(start, end, text="hello", **fields):
    times = (start + 100, end + 300, end + 400, end + 400) if text else (start + 100, end + 300)
    return Turn((start, end), *times, text=text, **{"outcome": "final" if text else "empty"} | fields)


def boundaries(utterances, turns, agent_ms=0, **truth):
    sheet = Sheet()
    score_boundaries(sheet, Truth(20_000, utterances=utterances, **truth), turns, agent_ms)
    return sheet


def recognition(said, heard, **labels):
    sheet, truth = Sheet(), Truth(passages=[Passage((0, 1_000), Said(said, **labels))])
    score_recognition(sheet, truth, [turn(0, 1_000, heard)])
    return sheet.counts


def test_times_run_from_the_true_edges_of_speech():
    sheet = boundaries([(1_000, 3_000)], [turn(1_200, 2_990, captions=[(1_700, "he")])], agent_ms=500)
    assert sheet.times == {
        "front_end_clipping_ms": [200],
        "tail_clipping_ms": [10],
        "speech_start_detection_ms": [300],
        "first_partial_ms": [700],
        "end_of_utterance_wait_ms": [290],
        "final_ms": [390],
        "speech_end_to_reply_ms": [890],
    }
    assert [(fault.metric, fault.span) for fault in sheet.faults] == [
        ("clipped_utterance_rate", (1_000, 1_200))
    ]


def test_splits_merges_and_misses_are_told_apart():
    utterances = [(1_000, 5_000), (7_000, 8_000), (8_300, 9_000), (12_000, 13_000)]
    turns = [turn(900, 2_000), turn(3_000, 5_100), turn(6_900, 9_100), turn(11_900, 13_100, "")]
    sheet = boundaries(utterances, turns)
    assert sheet.counts["split_utterance_rate"] == sheet.counts["cut_off_rate"] == (1, 3)
    assert sheet.counts["merged_utterance_rate"] == (1, 3)
    assert sheet.counts["missed_utterance_rate"] == sheet.counts["empty_final_rate"] == (1, 4)
    assert sheet.times["end_of_utterance_wait_ms"] == [400, 400]
    assert boundaries(utterances, turns, agent_ms=3_000).counts["cut_off_rate"] == (0, 3)


def test_a_false_turn_needs_a_final_where_nobody_is_known_to_speak():
    noise = {"tested": [(0, 20_000)]}
    assert boundaries([], [turn(0, 900), turn(5_000, 6_000)], **noise).counts["false_turn_rate"] == (1, 1)
    dropped = boundaries([], [turn(0, 900, "")], **noise).counts
    assert (dropped["false_turn_rate"], dropped["false_start_rate"]) == ((0, 1), (1, 1))
    assert "false_turn_rate" not in boundaries([], [turn(2_000, 3_000)], unlabelled=[(1_500, 9_000)]).counts


@pytest.mark.parametrize(
    ("heard", "faults"),
    [
        ("Send the red box home.", set()),
        ("Send the bed fox home", set()),
        ("", {"empty"}),
        ("the red box home", set()),
        ("red box home", {"truncated"}),
        ("Send the red", {"truncated"}),
        ("Send the red box the red box home", {"repeated"}),
    ],
)
def test_empty_truncated_and_repeated_transcripts(heard, faults):
    counts = recognition("send the red box home", heard)
    assert {
        kind for kind in ("empty", "truncated", "repeated") if counts[f"{kind}_transcript_rate"][0]
    } == faults


def test_digits_that_come_twice_are_no_repeated_transcript():
    counts = recognition("491-617-7763", "4 9 1 6 1 7 7 7 6 3")
    assert (counts["error_rate"], counts["repeated_transcript_rate"]) == ((0, 10), (0, 1))
    assert recognition("15", "1000")["repeated_transcript_rate"] == (0, 1)
    assert recognition("617", "617 617")["repeated_transcript_rate"] == (1, 1)


def test_chinese_has_no_word_error_rate():
    assert (recognition("a cat", "a cap")["wer"], recognition("a cat", "a cap")["cer"]) == ((1, 2), (1, 4))
    counts = recognition("打开 maps", "打来 maps")
    assert (counts["error_rate"], counts["cer"], "wer" in counts) == ((1, 3), (1, 6), False)


def test_entities_are_compared_by_value_or_as_labelled():
    said = "do not pay fifty dollars on May third to Acme"
    assert recognition(said, "Don't pay $15 on May 3rd to Acne.")["entity_accuracy"] == (2, 3)
    assert recognition(said, "pay $50 to Acmes", entities=("ACME", "fifty dollars"))["entity_accuracy"] == (
        1,
        2,
    )
    assert "entity_accuracy" not in recognition("hello", "hello 5")


def test_finals_are_scored_against_the_passages_that_they_hold():
    passages = [Passage((at, at + 1_000), Said(text)) for at, text in ((0, "a"), (1_200, "b"), (5_000, "c"))]
    truth = Truth(passages=passages, untranscribed=[(9_000, 12_000)])
    turns = [turn(0, 2_200, "a b"), turn(4_000, 4_500, "x"), turn(5_000, 6_000, "c"), turn(9_500, 9_900, "y")]
    readings = score_recognition(Sheet(), truth, turns)
    assert [(each.said, each.heard) for each in readings] == [("a b", "a b"), ("c", "x c")]


@pytest.mark.parametrize(
    ("heard", "recovered"),
    [
        (turn(0, 2_000, "wait a moment"), 1),
        (turn(1_000, 2_000, "wait a moment"), 0),
        (turn(0, 2_000, "your order is"), 0),
        (turn(0, 2_000, "wait a moment", outcome="rejected"), 0),
    ],
)
def test_recovery_takes_the_speech_its_words_and_the_gates_consent(heard, recovered):
    speech, sheet = (0, 2_000), Sheet()
    truth = Truth(
        passages=[Passage(speech, Said("wait a moment"))],
        overlaps=[Overlap("interruption", (0, 300), speech)],
    )
    score_recovery(sheet, truth, [heard], score_recognition(sheet, truth, [heard]))
    assert sheet.counts["interruption_recovery_rate"] == (recovered, 1)


def test_broken_promises_of_the_protocol_are_counted():
    def final(item, start_ms, epoch):
        return Final.model_construct(
            item_id=item, start_ms=start_ms, end_ms=start_ms + 5, words=(), epoch=epoch
        )

    started = [
        (at, SpeechStarted(track="main", item_id=item, start_ms=at)) for at, item in ((1, "a"), (20, "b"))
    ]
    sheet = Sheet()
    score_order(
        sheet, [*started, (30, final("b", 20, 0)), (50, final("a", 1, 0)), (60, final("b", 20, 1))], [40]
    )
    assert sheet.counts == {
        "duplicate_final_rate": (1, 3),
        "out_of_order_final_rate": (1, 3),
        "timestamp_regression_rate": (1, 3),
        "stale_epoch_rate": (1, 2),
    }


def test_captions_that_only_grow_neither_flicker_nor_count_as_rewritten():
    def captioned(*partials):
        sheet = Sheet()
        score_captions(
            sheet, [turn(0, 1, "Go home.", partials=partials, captions=[(0, p) for p in partials])]
        )
        return sheet.counts["caption_flicker"], sheet.counts["partial_rewrite_rate"]

    assert captioned("go", "Go, ho") == ((0, 1), (0, 6))
    assert captioned("no", "go hose") == ((2, 1), (2, 8))


def test_a_caller_who_at_once_starts_over_is_counted():
    turns = [
        turn(0, 900, "I want to"),
        turn(1_500, 3_000, "I want to cancel"),
        turn(9_000, 9_900, "I want to"),
    ]
    score_repeats(sheet := Sheet(), turns)
    assert sheet.counts["caller_repeat_rate"] == (1, 3)
