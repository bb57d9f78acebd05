from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Exit, Option

from . import evaluation_options as shared
from . import options

if TYPE_CHECKING:
    from ..speech.evaluation.report import Runner
    from ..speech.evaluation.trial import Setup
    from ..speech.settings import Settings


def _candidate(what: str) -> Any:
    return Option(help=f"Compare with this {what}.", rich_help_panel="A candidate")


def evaluate(
    context: Context,
    manifests: shared.Manifests,
    vad_profile: shared.VadProfile = None,
    transcription_profile: shared.TranscriptionProfile = None,
    policy: shared.Policy = None,
    vad_only: shared.VadOnly = False,
    allow_delay_ms: shared.AllowDelay = 0,
    json: shared.Json = None,
    html: shared.Html = None,
    language: options.Language = None,
    model: options.Model = None,
    engine: options.Engine = None,
    device: options.Device = None,
    profiles_dir: options.ProfilesDir = None,
    config: options.Config = None,
    address: options.Address = None,
    compare_vad: Annotated[str | None, _candidate("VAD profile, a name or a TOML file")] = None,
    compare_transcription: Annotated[str | None, _candidate("transcription profile")] = None,
    compare_model: Annotated[str | None, _candidate("model")] = None,
    compare_policy: Annotated[Path | None, _candidate("policy")] = None,
    noise: shared.Noise = None,
    snr_db: shared.Snr = None,
    rooms: shared.Rooms = None,
    gain_db: shared.Gain = 0,
    codec: shared.Codec = "pcm",
    loss_percent: shared.Loss = 0,
    jitter_ms: shared.Jitter = 0,
    reconnect_every_s: shared.Reconnect = None,
    join: shared.Join = 1,
    interruption_db: shared.Interruption = None,
    double_talk_db: shared.DoubleTalk = None,
    agent_ms: shared.AgentMs = 0,
    labels_only: shared.LabelsOnly = False,
    all_captions: shared.AllCaptions = False,
    seed: shared.Seed = 0,
) -> None:
    """Measure recognition, the gate, boundaries, state and experience on labelled recordings.

    With a candidate it exits with 0 only if that is better: 3 is worse, 4 a trade-off, 5 inconclusive.
    """
    from ..speech.errors import AuricleError
    from ..speech.evaluation import report
    from ..speech.evaluation.conditions import Conditions, plan
    from ..speech.evaluation.manifest import read_manifests
    from ..speech.evaluation.setups import load_setup
    from ..speech.profiles import transcription_changes
    from ..speech.settings import Settings
    from .evaluation_output import Output

    if vad_only and (compare_transcription or compare_model or compare_policy):
        raise AuricleError("bad_settings", "--vad-only runs no model, so only VAD profiles can be compared.")
    conditions, output = Conditions.among(context.params), Output(json, html)
    named = [(model, policy, vad_profile, transcription_profile)]
    if compare_model or compare_vad or compare_transcription or compare_policy:
        profiles = (compare_vad or vad_profile, compare_transcription or transcription_profile)
        named.append((compare_model or model, compare_policy or policy, *profiles))
    changes, sides = transcription_changes(language, None, None), []
    for model, policy, vad, transcription in named:
        settings = Settings.load(
            config, model=model, engine=engine, device=device, profiles_dir=profiles_dir, policy=policy
        )
        setup = load_setup(settings, vad, transcription, changes, vad_only=vad_only)
        label = "Candidate" if sides else "Evaluating"
        sides.append((setup, runner(settings, setup, address, label, vad_only=vad_only)))
    result = report.evaluate(plan(read_manifests(manifests), conditions), conditions, sides, allow_delay_ms)
    output.show(result)
    raise Exit(result.exit_code)


def runner(settings: Settings, setup: Setup, address: str | None, label: str, *, vad_only: bool) -> Runner:
    from ..cluster.batch import run_batch

    settings = settings.with_model(setup.profiles(16_000).transcription.model)
    return partial(run_batch, settings=settings, address=address, label=label, needs_engine=not vad_only)
