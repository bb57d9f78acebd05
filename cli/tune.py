from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Context, Exit, Option

from . import evaluation_options as shared
from . import options
from .console import print_error
from .evaluate import runner

DEFAULT_FOLDER, POLICY_FOLDER = Path("profiles"), Path("policies")


def tune(
    context: Context,
    manifests: shared.Manifests,
    gate: Annotated[
        bool, Option("--gate", help="Search the policy's thresholds, and not the VAD's.")
    ] = False,
    critical_cost: Annotated[
        float, Option(min=0, help="With --gate: how many needless holds a critical commit is as bad as.")
    ] = 20,
    name: Annotated[str | None, Option(help="The new profile's name, without a version.")] = None,
    held_out: Annotated[float, Option(min=0.1, max=0.9, help="The share kept for the check.")] = 0.5,
    keep: Annotated[bool, Option("--keep", help="Write the profile whatever the check says.")] = False,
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
    """Search for better VAD settings or gate thresholds, check them on held-out recordings, and write them.

    A profile goes into --profiles-dir, or else ./profiles, and a policy into ./policies.
    """
    from ..cluster.batch import run_batch
    from ..speech.errors import AuricleError
    from ..speech.evaluation import tuning
    from ..speech.evaluation.comparison import EXIT_CODES
    from ..speech.evaluation.conditions import Conditions
    from ..speech.evaluation.manifest import read_manifests
    from ..speech.evaluation.setups import load_setup
    from ..speech.profiles import transcription_changes
    from ..speech.profiles.library import pinned_names
    from ..speech.settings import Settings
    from .evaluation_output import Output

    if gate and vad_only:
        raise AuricleError("bad_settings", "--gate needs a model, which --vad-only leaves out.")
    conditions, output = Conditions.among(context.params), Output(json, html)
    settings = Settings.load(
        config, model=model, engine=engine, device=device, profiles_dir=profiles_dir, policy=policy
    )
    folder = settings.profiles_dir or DEFAULT_FOLDER
    settings = settings.model_copy(update={"profiles_dir": folder if folder.exists() else None})
    changes = transcription_changes(language, None, None)
    setup = load_setup(settings, vad_profile, transcription_profile, changes, vad_only=vad_only)
    if gate:
        folder = POLICY_FOLDER
        written = [file.stem.removeprefix("policy.") for file in folder.glob("policy.*-v[0-9]*.toml")]
        used_names = [*pinned_names("policy", settings.ledger), *written]
        search = partial(tuning.tune_policy, critical_cost=critical_cost)
    else:
        used_names = pinned_names("vad", settings.ledger)
        rehearse = partial(
            run_batch, settings=settings, address=address, label="Listening", needs_engine=False
        )
        search = partial(tuning.tune_vad, allowed_delay_ms=allow_delay_ms, rehearse=rehearse)
    tuned = search(
        read_manifests(manifests),
        conditions,
        setup,
        name=name,
        used_names=used_names,
        held_out_share=held_out,
        check=runner(settings, setup, address, "Checking", vad_only=vad_only),
    )
    for problem in tuned.problems:
        print_error(problem.message)
    if (report := tuned.held_out) is None:
        output.say(f"The search found nothing better than {tuned.start.name}.")
        raise Exit(EXIT_CODES["inconclusive"])
    output.show(report)
    for field, (old, new) in tuned.changes.items():
        output.say(f"{field} = {new}  # It was {old}.")
    if keep or tuned.is_better:
        output.say(f"Wrote {tuning.write_profile(tuned.profile, folder)}")
    else:
        output.say("The held-out recordings do not show it to be better, so only --keep would write it.")
    if gate:
        raise Exit(int(bool(tuned.problems + report.problems)) if tuned.is_better else EXIT_CODES["worse"])
    raise Exit(report.exit_code or int(bool(tuned.problems)))
