from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Context, Exit, Option

from . import evaluation_options as shared
from . import options
from .console import print_error
from .evaluate import runner

DEFAULT_FOLDER = Path("profiles")


def tune(
    context: Context,
    manifests: shared.Manifests,
    name: Annotated[str | None, Option(help="The new profile's name, without a version.")] = None,
    held_out: Annotated[float, Option(min=0.1, max=0.9, help="The share kept for the check.")] = 0.5,
    keep: Annotated[bool, Option("--keep", help="Write the profile whatever the check says.")] = False,
    vad_profile: shared.VadProfile = None,
    transcription_profile: shared.TranscriptionProfile = None,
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
    """Search for better VAD settings, check them on held-out recordings, and write a new profile version.

    It goes into --profiles-dir, or else ./profiles. The exit codes are those of a comparison.
    """
    from ..cluster.batch import run_batch
    from ..speech.evaluation import tuning
    from ..speech.evaluation.comparison import EXIT_CODES
    from ..speech.evaluation.conditions import Conditions
    from ..speech.evaluation.manifest import read_manifests
    from ..speech.evaluation.setups import load_setup
    from ..speech.profiles import transcription_changes
    from ..speech.profiles.library import pinned_names
    from ..speech.settings import Settings
    from .evaluation_output import Output

    conditions, output = Conditions.among(context.params), Output(json, html)
    settings = Settings.load(config, model=model, engine=engine, device=device, profiles_dir=profiles_dir)
    folder = settings.profiles_dir or DEFAULT_FOLDER
    settings = settings.model_copy(update={"profiles_dir": folder if folder.exists() else None})
    changes = transcription_changes(language, None, None)
    setup = load_setup(settings, vad_profile, transcription_profile, changes, vad_only=vad_only)
    tuned = tuning.tune(
        read_manifests(manifests),
        conditions,
        setup,
        name=name,
        used_names=pinned_names("vad", settings.ledger),
        held_out_share=held_out,
        allowed_delay_ms=allow_delay_ms,
        rehearse=partial(
            run_batch, settings=settings, address=address, label="Listening", needs_engine=False
        ),
        check=runner(settings, setup, address, "Checking", vad_only=vad_only),
    )
    for problem in tuned.problems:
        print_error(problem.message)
    if (report := tuned.held_out) is None:
        output.say(f"The search found nothing better than {tuned.start.name}.")
        raise Exit(EXIT_CODES["inconclusive"])
    output.show(report)
    for field, value in tuned.changes.items():
        output.say(f"{field} = {value}  # It was {getattr(tuned.start, field)}.")
    if keep or (report.comparison and report.comparison.verdict == "better"):
        output.say(f"Wrote {tuning.write_profile(tuned.profile, folder)}")
    else:
        output.say("The held-out recordings do not show it to be better, so only --keep would write it.")
    raise Exit(report.exit_code or int(bool(tuned.problems)))
