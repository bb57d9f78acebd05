"""Finding a better VAD profile or policy on one part of the recordings, and checking it on the other."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import AuricleError
from ..gate.policy import DEFAULT_ENTITIES, DEFAULT_NAME, Policy
from ..models import explained
from ..profiles import Library, Profile, VadProfile
from .conditions import Conditions, Problem, Script, plan
from .recording import Recording
from .rehearsal import Rehearsal, Rehearse
from .report import Report, Runner, evaluate
from .search import LONGEST_SILENCE_MS, search
from .thresholds import cost, search_thresholds
from .trial import SETTLE_MS, Setup, Trial

MIN_SPEAKERS = 4  # With fewer, holding out whole speakers would leave too little on one side.


@dataclass(frozen=True)
class Tuned:
    start: Profile
    profile: Profile
    changes: dict[str, tuple[Any, Any]]
    """Each setting's old and new value."""
    problems: list[Problem]
    held_out: Report | None
    """None if the search found nothing to change."""
    is_better: bool


def tune_vad(
    recordings: Sequence[Recording],
    conditions: Conditions,
    setup: Setup,
    *,
    name: str | None,
    used_names: Iterable[str],
    held_out_share: float,
    allowed_delay_ms: float,
    rehearse: Callable[[Rehearse, Sequence[Script]], Iterable[tuple[Script, Rehearsal | AuricleError]]],
    check: Runner,
) -> Tuned:
    """`used_names` are those of profiles that have run here, even if their files are gone."""
    names = [*used_names, *_names(setup.library)]
    if any(vad.eagerness for vad in setup.vads):
        raise AuricleError("unsupported", "Tune a profile without eagerness: the search hears no words.")
    for vad in setup.vads:
        _next_version(names, vad, name)  # A bad name should not wait for the search.
    seen, unseen = (plan(part, conditions) for part in hold_out(recordings, held_out_share, conditions))
    trial = Trial(setup, conditions, max(setup.tail_ms, SETTLE_MS + LONGEST_SILENCE_MS))
    rehearsals, problems = [], []
    for script, result in rehearse(Rehearse(trial), seen):
        if isinstance(result, AuricleError):
            problems.append(Problem(script.name, f"{script.name}: {result}"))
        else:
            problems += result.problems
            rehearsals += [result] if result.rate_hz else []
    if not any(rehearsal.truth.utterances for rehearsal in rehearsals):
        cause = problems[0].message if problems else "Give recordings text, speech spans or turns."
        raise AuricleError("bad_manifest", f"There is no labelled speech to tune on. {cause}")
    usual_rate_hz = Counter(each.rate_hz for each in rehearsals if each.truth.utterances).most_common()[0][0]
    start = setup.profiles(usual_rate_hz).vad
    changes = search(start, rehearsals, allowed_delay_ms)
    profile = _next_version(names, start, name, description=_origin(start, recordings, conditions), **changes)
    library = Library([*setup.library, profile])
    sides = [(replace(setup, library=library, vad=each.name), check) for each in (start, profile)]
    report = evaluate(unseen, conditions, sides, allowed_delay_ms) if changes else None
    is_better = bool(report and report.comparison and report.comparison.verdict == "better")
    changed = {field: (getattr(start, field), value) for field, value in changes.items()}
    return Tuned(start, profile, changed, problems, report, is_better)


def tune_policy(
    recordings: Sequence[Recording],
    conditions: Conditions,
    setup: Setup,
    *,
    name: str | None,
    used_names: Iterable[str],
    held_out_share: float,
    critical_cost: float,
    check: Runner,
) -> Tuned:
    """Thresholds trade one mistake for another, so the new policy is better if its mistakes cost less."""
    start = setup.policy
    renamed = _next_version(
        [*used_names, start.name], start, name, description=_origin(start, recordings, conditions)
    )
    seen, unseen = (plan(part, conditions) for part in hold_out(recordings, held_out_share, conditions))
    heard = evaluate(seen, conditions, [(setup, check)])
    if not (judged := heard.runs[0].judged):
        raise AuricleError("bad_manifest", "There is no labelled final to tune on. Give recordings text.")
    policy = search_thresholds(judged, renamed, critical_cost)
    old, new = map(_thresholds, (start, policy))
    if not (changes := {field: (old[field], new[field]) for field in old if old[field] != new[field]}):
        return Tuned(start, policy, changes, heard.problems, None, is_better=False)
    report = evaluate(unseen, conditions, [(setup, check), (replace(setup, policy=policy), check)])
    before, after = (cost(run.judged, run.policy, critical_cost) for run in report.runs)
    return Tuned(start, policy, changes, heard.problems, report, after < before)


def hold_out(
    recordings: Sequence[Recording], share: float, conditions: Conditions
) -> tuple[list[Recording], list[Recording]]:
    """Takes `share` of each manifest: whole speakers where it names enough, so no voice is on both sides."""
    unseen: set[Recording] = set()
    for source in dict.fromkeys(recording.source for recording in recordings):
        own = [recording for recording in recordings if recording.source == source]
        by_speaker = len({recording.speaker for recording in own} - {None}) >= MIN_SPEAKERS
        groups: dict[str | Path, list[Recording]] = {}
        for recording in own:
            groups.setdefault((by_speaker and recording.speaker) or recording.audio, []).append(recording)
        members, taken = list(groups.values()), 0
        for index in conditions.random(source, "held out").permutation(len(members)):
            if taken + len(members[index]) / 2 <= share * len(own) and taken + len(members[index]) < len(own):
                unseen.update(members[index])
                taken += len(members[index])
    if not unseen:
        raise AuricleError("bad_manifest", "There are too few recordings to hold some out for the check.")
    return [each for each in recordings if each not in unseen], [
        each for each in recordings if each in unseen
    ]


def write_profile(profile: Profile, folder: Path) -> Path:
    path = folder / f"{profile.kind}.{profile.name}.toml"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(profile.to_toml())
    except OSError as error:
        raise AuricleError("bad_profile", f"{path} cannot be written: {error.strerror}.") from None
    return path


def _origin(start: Profile, recordings: Sequence[Recording], conditions: Conditions) -> str:
    sources = ", ".join(dict.fromkeys(recording.source for recording in recordings))
    return f"{start.name}, tuned on {sources}: {conditions.describe()}."


def _thresholds(policy: Policy) -> dict[str, Any]:
    entities = {f"entities.{kind}": policy.needs(kind) for kind in DEFAULT_ENTITIES}
    return {"confirm_below": policy.confirm_below} | entities


def _next_version[P: Profile](names: list[str], start: P, name: str | None, **fields: Any) -> P:
    """A shipped profile's later versions are Auricle's to name, so its offspring start a family."""
    family = name or start.name.rpartition("-v")[0]
    if _versions([*_names(Library.shipped()), DEFAULT_NAME], family):
        family += "-tuned"
    fields["name"] = f"{family}-v{max(_versions(names, family), default=0) + 1}"
    with explained("bad_profile", "--name"):
        return start.model_validate(start.model_dump() | fields)


def _names(library: Library) -> list[str]:
    return [profile.name for profile in library if isinstance(profile, VadProfile)]


def _versions(names: list[str], family: str) -> list[int]:
    parts = (name.rpartition("-v") for name in names)
    return [int(version) for stem, _, version in parts if stem == family]
