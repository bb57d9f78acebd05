import av
import numpy as np
import pytest

from auricle.speech.audio.codecs import decode_samples
from auricle.speech.audio.normalizer import Normalizer, level
from auricle.speech.contract import Contract
from tests.recordings import spoken


def tone(rate, seconds=1, hz=440, peak=0.5):
    return (peak * np.sin(2 * np.pi * hz * np.arange(int(rate * seconds)) / rate)).astype(np.float32)


def normalize(normalizer, samples):
    parts = np.array_split(samples.reshape(len(samples), -1), 37)
    return np.concatenate([*map(normalizer.push, parts), normalizer.flush()])


@pytest.mark.parametrize("codec", ["mulaw", "alaw"])
def test_g711_tables_equal_ffmpegs(codec):
    decoder = av.CodecContext.create(f"pcm_{codec}", "r")
    decoder.sample_rate, decoder.layout = 8_000, "mono"
    expected = decoder.decode(av.Packet(bytes(range(256))))[0].to_ndarray().ravel()
    decoded = decode_samples(bytes(range(256)), Contract(codec=codec, sample_rate_hz=8_000))
    assert (decoded.ravel() * 32768).tolist() == expected.tolist()


@pytest.mark.parametrize("rate", [8_000, 22_050, 44_100, 96_000])
def test_resampling_in_pieces_keeps_length_and_pitch_and_lets_nothing_fold_back(rate):
    normalizer = Normalizer(rate, 16_000)
    audio = normalize(normalizer, tone(rate) + (rate > 20_000) * tone(rate, hz=9_000, peak=0.4))
    spectrum = np.abs(np.fft.rfft(audio * np.hanning(len(audio)))) / 4_000
    assert (len(audio), spectrum[440]) == (16_000, pytest.approx(0.5, abs=1e-3))
    assert max(spectrum[:430].max(), spectrum[450:].max()) < 1e-3
    assert normalizer.resample_ms > 0


@pytest.mark.parametrize(("right", "kept"), [(1, 1), (-1, 1), (0, 0.5)], ids=["same", "opposite", "dead"])
def test_speech_survives_the_downmix(right, kept):
    speech = spoken("weather")
    mono = normalize(Normalizer(16_000, 16_000), np.stack([speech, right * speech], axis=1))
    assert np.allclose(mono, kept * speech)


def test_clipping_silence_and_levels_are_measured():
    normalizer = Normalizer(16_000, 16_000)
    normalize(
        normalizer, np.concatenate([np.ones(512), np.zeros(1024), np.full(512, 0.05)], dtype=np.float32)
    )
    assert (normalizer.clipping_ratio, normalizer.silence_ratio) == (0.25, 0.5)
    assert normalizer.levels == {0: 1, -100: 2, -30: 1}


def test_an_utterance_is_levelled_but_near_silence_is_not_blown_up():
    assert level(tone(16_000, peak=0.004)).max() == pytest.approx(0.5)
    assert level(tone(16_000, peak=1e-5)).max() < 0.01
