import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from ..speech.errors import AuricleError
from . import options
from .console import print_error

if TYPE_CHECKING:
    from ..speech.bundles.rehear import Rehearing
    from ..speech.bundles.replay import Replay

Profile = Annotated[str | None, Option(help="A name or a file, in place of the recorded one.")]


def replay(
    path: Annotated[str, Argument(help="A bundle, or a folder or object-store URI of them.")],
    recognize: Annotated[
        bool, Option("--recognize", help="Recognize the audio again. A model or a profile implies it.")
    ] = False,
    model: Annotated[str | None, Option(help="Default: that of the first bundle.")] = None,
    vad_profile: Profile = None,
    transcription_profile: Profile = None,
    engine: options.Engine = None,
    device: options.Device = None,
    profiles_dir: options.ProfilesDir = None,
    address: options.Address = None,
    config: options.Config = None,
) -> None:
    """Run recorded sessions again. Exits 0 only if every event is reproduced."""
    from ..cluster.batch import run_batch
    from ..speech.bundles.archive import Archive, recorded_model
    from ..speech.bundles.replay import replay as replay_journal
    from ..speech.profiles.choice import Pair
    from ..speech.settings import Settings

    settings = Settings.load(config, model=model, engine=engine, device=device, profiles_dir=profiles_dir)
    if not (bundles := Archive(path).bundles()):
        raise AuricleError("bad_bundle", f"There is no bundle in {path}.")
    run = partial(run_batch, items=bundles, address=address, label="Replaying")
    if not (recognize or model or engine or vad_profile or transcription_profile):
        raise Exit(_print_replays(run(replay_journal, settings=settings, needs_engine=False)))
    from ..speech.bundles.rehear import rehear

    overrides = Pair.given(settings.load_profiles(), vad_profile, transcription_profile)
    if not model and overrides.transcription and overrides.transcription.model:
        settings = settings.with_model(overrides.transcription.model)
    elif not model:
        settings = settings.model_copy(update={"model": recorded_model(bundles) or settings.model})
    if (
        len(bundles) == 1 and not settings.workers
    ):  # Its turns come one after another, so each gets all cores.
        settings = settings.model_copy(update={"workers": 1})
    raise Exit(_print_rehearings(run(partial(rehear, overrides=overrides), settings=settings)))


def _print_replays(results: Iterable[tuple[str | Path, Replay | AuricleError]]) -> int:
    total = failed = 0
    for bundle, result in results:
        total += 1
        if isinstance(result, AuricleError):
            failed += 1
            print_error(f"{bundle}: {result}")
            continue
        failed += bool(result.differences)
        checked = "are reproduced" if result.has_audio else "follow the protocol (it has no audio)"
        print(f"{bundle}: {'differs' if result.differences else f'{result.events} events {checked}'}")
        for text in (*result.differences, *result.notes):
            print("  " + text.replace("\n", "\n  "))
    print(f"{total - failed} of {total} bundles agree with their record.")
    return int(failed > 0)


def _print_rehearings(results: Iterable[tuple[str | Path, Rehearing | AuricleError]]) -> int:
    began, failed, done = time.monotonic(), False, []
    for bundle, result in results:
        if isinstance(result, AuricleError):
            failed = True
            print_error(f"{bundle}: {result}")
            continue
        print(f"{bundle}: {len(result.changes) or 'no'} change{'s' * (len(result.changes) != 1)}")
        for said in (said for change in result.changes for said in change):
            span = f"{said.track} {said.start_ms / 1000:.2f}-{said.end_ms / 1000:.2f} s"
            print(f"  {'+' if said.is_new else '-'} {span} {said.text!r} {said.verdict or ''}".rstrip())
        done.append((*result.finals, result.changed_words, result.words, result.audio_ms / 1000))
    before, after, changed, words, audio_s = map(sum, zip((0, 0, 0, 0, 0), *done, strict=True))
    speed = f"{audio_s:.0f} s of audio at {audio_s / (time.monotonic() - began):.0f}× real time"
    print(f"{before} finals would be {after}, and {changed} of {words} words would change. {speed}.")
    return int(failed)
