"""The options that `eval` and `tune` share. Those of conditions are named as the fields of `Conditions`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option


def _condition(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel="Conditions")


Manifests = Annotated[
    list[Path],
    Argument(help="JSON Lines or CSV files, or folders: with one of those, Kaldi's or LibriSpeech's."),
]
VadProfile = Annotated[str | None, Option(help="A name or a TOML file. Default: as a live session's.")]
TranscriptionProfile = Annotated[str | None, Option(help="A name or a TOML file.")]
Policy = Annotated[Path | None, Option(help="The gate's policy, a TOML file. Default: that of the settings.")]
VadOnly = Annotated[bool, Option("--vad-only", help="Run no model: boundaries only, and far faster.")]
AllowDelay = Annotated[float, Option(min=0, help="Added latency that does not count against a candidate.")]
Json = Annotated[Path | None, Option("--json", help="Write the report here as JSON. - is stdout.")]
Html = Annotated[Path | None, Option("--html", help="Write the report here as one page.")]

Noise = Annotated[Path | None, _condition("Mix in real noise: a folder, a manifest or a file.")]
Snr = Annotated[float | None, _condition("Speech over that noise, in dB. Default: 10.", "--snr")]
Rooms = Annotated[Path | None, _condition("Room impulse responses: a folder, a manifest or a file.")]
Gain = Annotated[float, _condition("Change the level, in dB.", "--gain")]
Codec = Annotated[Literal["pcm", "mulaw", "alaw", "opus"], _condition("All but pcm make it a call at 8 kHz.")]
Loss = Annotated[float, _condition("Percent of packets lost, in bursts.", "--loss")]
Jitter = Annotated[float, _condition("The mean of each packet's random delay.")]
Reconnect = Annotated[float | None, _condition("Seconds between dropped connections.", "--reconnect-every")]
Join = Annotated[int, _condition("Join this many recordings into each session.")]
Interruption = Annotated[
    float | None, _condition("Start over the agent's echo, which is this many dB quieter.", "--interruption")
]
DoubleTalk = Annotated[float | None, _condition("Add a second voice, this many dB quieter.", "--double-talk")]
AgentMs = Annotated[float, _condition("How long your agent takes to start its reply.")]
LabelsOnly = Annotated[bool, _condition("Estimate no speech boundaries from level.", "--labels-only")]
AllCaptions = Annotated[bool, _condition("Caption every turn of a long session.", "--all-captions")]
Seed = Annotated[int, _condition("The same seed gives the same audio.")]
