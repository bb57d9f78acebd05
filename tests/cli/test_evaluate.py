import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from auricle.cli import app
from auricle.speech.engines import Capabilities, Transcript
from auricle.speech.evaluation import caption_sample
from auricle.speech.evaluation.metrics import METRICS
from auricle.speech.gate.policy import Policy
from auricle.speech.recognition.adapter import Adapted
from auricle.speech.scheduling.workers import Workers
from auricle.speech.settings import Settings
from tests.recordings import CLIPS

DATA = Path(__file__).parents[1] / "data"
MARKUP = "<script>alert(1)</script>[/bold]"


@pytest.fixture
def auricle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AURICLE_STATE_DIR", str(tmp_path / "state"))
    Path("slow.toml").write_text('name = "slow-v1"\nsilence_ms = 1500\n')
    Path("hasty.toml").write_text(
        'name = "hasty-v1"\nsilence_ms = 200\nprefix_padding_ms = 0\nthreshold = 0.99'
    )
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)))


def manifest(*rows):
    Path("calls.jsonl").write_text("\n".join(json.dumps(row, default=str) for row in rows))
    return "calls.jsonl"


def test_all_layers_are_reported_and_a_bad_file_stops_nothing(auricle, monkeypatch, base_engine):
    monkeypatch.setattr(Settings, "load_engine", lambda _: base_engine)
    weather, amount = CLIPS["weather"], CLIPS["amount"]
    calls = manifest(
        {"audio": weather.path, "text": weather.text.replace("London", "Paris"), "id": MARKUP},
        {"audio": f"{MARKUP}.wav", "text": "Gone"},
        {"audio": amount.path, "text": amount.text},
    )
    result = auricle("eval", calls, "-l", "en", "--json", "out.json", "--html", "out.html")
    assert result.exit_code == 1 and f"{MARKUP}.wav: The file cannot be opened" in result.stderr
    report = json.loads(Path("out.json").read_text())
    metrics = report["runs"][0]["metrics"]
    assert (report["format"], len(report["problems"])) == (1, 1)
    assert metrics["wer"]["value"] == pytest.approx(100 / 13, abs=0.01)
    assert metrics["entity_accuracy"]["value"] == 100
    assert metrics["final_ms"]["estimated"] and "estimated from its level" in result.stdout
    assert metrics["final_ms"]["p50"] >= metrics["end_of_utterance_wait_ms"]["p50"] > 500
    assert metrics["partial_rewrite_rate"]["available"] and metrics["first_partial_ms"]["available"]
    assert re.search(r"merged_utterance_rate +not available", result.stdout)
    page = Path("out.html").read_text()
    assert all(name in page and name in result.stdout for name in METRICS)
    assert "<del>paris</del> <ins>london</ins>" in page and page.count("&lt;script&gt;") == 2
    assert not re.search(r"<script|<link|src=|url\(|https?:", page)


def test_tune_raises_the_threshold_that_lets_wrong_amounts_through(auricle, monkeypatch):
    class Guesser:
        """Right and sure about a long clip, and wrong about a short one."""

        capabilities = Capabilities(confidence=True)

        def transcribe(self, request):
            is_long = len(request.audio) > 2 * 16_000
            return Transcript("Pay $50." if is_long else "Pay $15.", confidence=0.97 if is_long else 0.75)

    monkeypatch.setattr(Settings, "load_engine", lambda _: Workers(Adapted(Guesser())))
    rows = [
        {"audio": CLIPS[name].path, "text": "Pay fifty dollars", "speaker": speaker, "id": name + speaker}
        for name in ("yes", "weather")
        for speaker in "abcd"
    ]
    result = auricle("tune", manifest(*rows), "--gate", "--json", "out.json")
    assert result.exit_code == 0
    tuned = Policy.read(Path("policies/policy.default-tuned-v1.toml"))
    assert tuned.confirm_below == 0.8
    before, after = json.loads(Path("out.json").read_text())["runs"]
    assert [run["metrics"]["critical_commit_rate"]["value"] for run in (before, after)] == [50, 0]
    assert after["metrics"]["needless_hold_rate"]["value"] == 0
    assert [(band["confidence"], band["right"]) for band in before["reliability"]] == [(75, 0), (97, 100)]
    curve = {point["confirm_below"]: point["critical_commit_rate"] for point in before["curve"]}
    assert (curve[0.7], curve[0.8]) == (50, 0)
    assert before["sessions"][0]["decisions"][0]["mistakes"] == ["words", "entity"]
    assert (
        auricle(
            "tune", "calls.jsonl", "--gate", "--policy", "policies/policy.default-tuned-v1.toml"
        ).exit_code
        == 5
    )


def test_all_captions_are_made_on_request(auricle, monkeypatch, base_engine):
    def captioned_turns(*options):
        result = auricle("eval", calls, "--join", "3", "--json", "-", *options)
        return json.loads(result.stdout)["runs"][0]["metrics"]["first_partial_ms"]["count"]

    monkeypatch.setattr(Settings, "load_engine", lambda _: base_engine)
    monkeypatch.setattr(caption_sample, "FIRST_JOBS", 1)
    calls = manifest(*({"audio": CLIPS[name].path, "text": name} for name in ("yes", "seven", "sixes")))
    assert (captioned_turns(), captioned_turns("--all-captions")) == (1, 3)


def test_without_labels_boundaries_are_not_available(auricle):
    calls = manifest({"audio": CLIPS["yes"].path, "text": "Yes"})
    result = auricle("eval", calls, "--vad-only", "--labels-only", "--json", "-")
    metrics = json.loads(result.stdout)["runs"][0]["metrics"]
    assert result.exit_code == 0
    assert {each["layer"] for each in metrics.values() if each["available"]} == {"state"}


def test_less_latency_bought_with_clipping_is_worse(auricle):
    result = auricle("eval", DATA, "--vad-only", "--compare-vad", "hasty.toml", "--html", "out.html")
    assert result.exit_code == 3
    assert re.search(r"end_of_utterance_wait_ms p50 .* better", result.stdout)
    assert re.search(r"Verdict: worse.*clipped_utterance_rate", result.stdout)
    assert "Verdict: worse" in Path("out.html").read_text()


def test_tuning_writes_a_new_version_each_time_and_the_server_can_load_it(auricle):
    short = [clip for clip in CLIPS.values() if clip.id != "story"]
    arguments = ["--vad-only", "--vad-profile", "slow.toml", "--held-out", 0.75]
    calls = manifest(*({"audio": clip.path, "text": clip.text} for clip in short))
    assert auricle("tune", calls, *arguments).exit_code == 0
    first = Path("profiles/vad.slow-v2.toml").read_text()
    too_few = manifest(*({"audio": clip.path, "text": clip.text} for clip in short[3:5]))
    assert auricle("tune", too_few, *arguments).exit_code == 5
    assert not Path("profiles/vad.slow-v3.toml").exists()
    assert "vad.slow-v3.toml" in auricle("tune", too_few, *arguments, "--keep").stdout
    assert Path("profiles/vad.slow-v2.toml").read_text() == first
    assert (
        Settings(profiles_dir="profiles").load_profiles().pair("slow-v2", None, 16_000).vad.silence_ms < 600
    )
    for written in Path("profiles").iterdir():
        written.unlink()
    assert "vad.slow-v4.toml" in auricle("tune", too_few, *arguments, "--keep").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--snr", 5], "--snr needs --noise"),
        (["--loss", 80], "loss_percent"),
        (["--html", "nowhere/out.html"], "folder that exists"),
        (["--compare-vad", "fast"], "no VAD profile 'fast'"),
        (["--compare-model", "tiny"], "runs no model"),
        (["--vad-profile", "manual"], "ends no turn"),
    ],
)
def test_a_bad_option_is_named(auricle, arguments, cause):
    assert cause in auricle("eval", DATA, "--vad-only", *arguments).exception.message


def test_every_metric_is_in_the_manual():
    manual = (DATA.parents[1] / "docs/evaluation.md").read_text()
    assert [name for name in METRICS if f"`{name}`" not in manual] == []
