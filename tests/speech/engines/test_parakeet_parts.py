"""The conversion and the searches, on a small checkpoint that needs no download."""

from itertools import product

import numpy as np
import pytest

from auricle.speech.engines import EngineOptions, Request
from auricle.speech.engines.loader import load_engine
from auricle.speech.engines.models import onnx_folder
from auricle.speech.engines.parakeet import lattice
from auricle.speech.engines.parakeet.boosting import BONUS, Boosting
from auricle.speech.engines.parakeet.layout import FRAME_SAMPLES
from auricle.speech.engines.parakeet.model import Parakeet
from auricle.speech.engines.parakeet.transducer import Query
from auricle.speech.errors import AuricleError
from tests.passes import alone, together
from tests.recordings import spoken

from .small_parakeet import PIECES, write_checkpoint


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("small-parakeet"))


@pytest.fixture(scope="module")
def model(checkpoint, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    return Parakeet(onnx_folder(str(checkpoint), cache), EngineOptions("", cache), "small", "")


def encoded(model, audio, past=None, kept_until=0):
    return alone(model.encoder(audio, past, kept_until))


def distance(one, other):
    return np.linalg.norm(one - other) / np.linalg.norm(other)


@pytest.mark.parametrize("samples", [1, 319, 1_280, 1_441, 16_000, 480_000])
def test_there_is_a_frame_for_each_80_ms(model, samples):
    frames, _ = encoded(model, np.resize(spoken("story")[8_000:], samples))
    assert len(frames) == max(-(-(samples // 160) // 8), 1)
    assert np.isfinite(frames).all()


def test_utterances_in_one_pass_do_not_affect_each_other(model):
    _, past = encoded(model, spoken("story")[:48_000], kept_until=25)
    pieces = [(spoken("yes"), None, 0), (spoken("story")[:64_000], past, 0), (spoken("order"), None, 20)]
    shared, sizes = together(*(model.encoder(*piece) for piece in pieces))
    assert set(sizes) == {3}
    for (frames, _), piece in zip(shared, pieces, strict=True):
        assert distance(frames, encoded(model, *piece)[0]) < 0.02


def test_frames_after_a_cached_past_are_those_of_the_whole(model):
    audio = spoken("story")[: 60 * FRAME_SAMPLES]
    whole, past = encoded(model, audio, kept_until=30)
    rest, _ = encoded(model, audio, past)
    assert distance(rest, whole[30:]) < 0.02 < distance(rest, whole[29:-1])


def test_a_text_is_as_likely_as_all_its_paths_together(model):
    frames, transducer = encoded(model, spoken("yes"))[0][:3], model.transducer

    def paths(tokens, frame=0, last=transducer.blank, state=transducer.first_state):
        if frame >= len(frames):
            return float(not tokens)
        (scores,) = alone(transducer([Query(last, state, frames)]))
        token, durations = np.exp(scores.tokens[frame]), list(enumerate(np.exp(scores.durations[frame])))
        total = token[-1] * sum(p * paths(tokens, frame + d, last, state) for d, p in durations[1:])
        for d, p in durations if tokens else ():
            total += token[tokens[0]] * p * paths(tokens[1:], frame + d, tokens[0], scores.state)
        return total

    texts = [(), (5,), *product((5, 9), repeat=2)]
    found = alone(lattice.whole_text_probabilities(transducer, frames, texts))
    assert len(found) > 2
    assert found == pytest.approx({text: paths(text) for text in found}, rel=1e-3)


def test_a_known_text_is_placed_in_order_within_the_audio(model):
    frames, tokens = encoded(model, spoken("order"))[0], model.vocabulary.tokens_of("two coffees", "en")
    places = [each.frame for each in alone(lattice.force(model.transducer, frames, tokens))]
    assert len(places) == len(tokens) == len(" two coffees")
    assert places == sorted(places)
    assert 0 <= places[0] < places[-1] < len(frames)


def test_only_a_whole_phrase_keeps_its_bonus():
    def bonus(*tokens):
        match, total = boosting.root, 0
        for token in tokens:
            match, gain = boosting.step(match, token)
            total += gain
        return (total - match.lent) / BONUS

    boosting = Boosting([(1, 2, 3), (1, 2, 3, 4, 5), (7,)])
    assert [bonus(1, 2), bonus(1, 2, 9), bonus(1, 2, 3, 9), bonus(1, 2, 3, 4, 9)] == [0, 0, 3, 3]
    assert [bonus(1, 2, 3, 4, 5), bonus(1, 1, 2, 3), bonus(1, 7, 7)] == [5, 3, 2]


def test_english_is_written_without_control_tokens_or_foreign_letters(model):
    def banned(english):
        return [PIECES[token] for token in np.flatnonzero(model.vocabulary.bans(english=english))]

    assert (banned(True), banned(False)) == (["<unk>", "é"], ["<unk>"])


def test_a_folder_of_weights_is_an_engine(checkpoint, tmp_path):
    engine = load_engine(model=str(checkpoint), cache_dir=tmp_path)
    heard = engine.transcribe(Request(spoken("order"), word_timestamps=True, hotwords=("two",)))
    assert (heard.model, heard.language) == (checkpoint.name, "en")
    assert " ".join(word.text for word in heard.words) == heard.text != ""
    assert heard.confidence < 0.5
    with pytest.raises(AuricleError, match="does not know zh"):
        engine.transcribe(Request(spoken("order"), languages=("zh",)))


def test_a_layout_that_it_cannot_run_is_named(tmp_path):
    folder = write_checkpoint(tmp_path, durations=[0, 2, 4])
    with pytest.raises(AuricleError, match="durations that count up from 0"):
        load_engine(model=str(folder), cache_dir=tmp_path / "cache")
