"""Every setting of the server and the commands: flags, then AURICLE_* variables, then a TOML file."""

import math
import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
from pydantic import AliasChoices, Field, HttpUrl, IPvAnyNetwork, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from .engines.loader import load_engine
from .errors import AuricleError
from .logs import Level
from .models import explained, read_toml
from .profiles import Library
from .scheduling.workers import Workers

GPU_WORKERS = 16  # Their calls go through the model together, so this is the largest batch.
MAX_DEFAULT_WORKERS = 8  # Beyond this, the threads of one process queue for the interpreter lock.


def _unprefixed(name: str, default: Any = None) -> Any:
    """Read without AURICLE_ too, as the environment of an Agora custom-audio service has it."""
    return Field(default=default, validation_alias=AliasChoices(name, f"auricle_{name}"))


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="AURICLE_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=1, le=65535)
    api_key: SecretStr | None = None
    admin_key: SecretStr | None = None
    keys_file: Path | None = None
    log_level: Level = "info"
    allowed_origins: Annotated[tuple[str, ...], NoDecode] = ()

    model: str | None = None
    models: dict[str, str] = Field(default_factory=dict)
    smart_turn: str | None = None
    engine: str = "auto"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    workers: int | None = Field(default=None, ge=1)
    threads: int | None = Field(default=None, ge=1)

    vad_profile: str | None = None
    transcription_profile: str | None = None
    profiles_dir: Path | None = None
    cache_dir: Path = Field(default_factory=lambda: platformdirs.user_cache_path("auricle"))
    state_dir: Path = Field(default_factory=lambda: platformdirs.user_state_path("auricle"))

    address: str | None = None
    min_replicas: int = Field(default=1, ge=1)
    max_replicas: int | None = Field(default=None, ge=1)
    replica_cpus: float | None = Field(default=None, ge=0)
    replica_gpus: float | None = Field(default=None, ge=0, le=1)
    ingress_replicas: int | None = Field(default=None, ge=1)
    scale_down_s: float = Field(default=300, gt=0)

    record: str | None = None
    keep_audio: bool = False
    keep_audio_share: float = Field(default=0, ge=0, le=1)
    record_days: int = Field(default=7, ge=1, le=36_500)
    breaker: bool = True
    breaker_calm_s: float = Field(default=600, gt=0)

    sessions_per_actor: int = Field(default=16, ge=1, le=200)
    warm_sessions: int = Field(default=4, ge=1)
    max_sessions: int = Field(default=64, ge=1)
    resume_window_s: float = Field(default=60, gt=0)
    idle_session_s: float = Field(default=600, gt=0)
    max_uploads: int = Field(default=64, ge=1)
    max_upload_mb: int = Field(default=2_048, ge=1)
    max_upload_hours: float = Field(default=24, gt=0)

    commit_key: SecretStr | None = None
    policy: Path | None = None
    store_url: SecretStr | None = None
    retention_days: float = Field(default=7, gt=0)
    retention_records: int = Field(default=1_000_000, ge=1)
    webhook_url: HttpUrl | None = None
    webhook_secret: SecretStr | None = None

    clips: Path | None = None
    voice_source: str | None = None
    voice_rate_hz: int = Field(default=16_000, ge=8_000, le=48_000)
    voice_chunk_ms: int = Field(default=40, ge=10, le=100)
    voice_lead_ms: int = Field(default=200, ge=0, le=10_000)
    voice_filler_after_ms: int = Field(default=700, ge=0)
    voice_timeout_s: float = Field(default=15, gt=0)
    max_replies: int = Field(default=512, ge=1)
    custom_llm_shared_secret: SecretStr | None = _unprefixed("custom_llm_shared_secret")
    custom_audio_pcm_path: Path | None = _unprefixed("custom_audio_pcm_path")
    custom_audio_transcript: str = _unprefixed("custom_audio_transcript", "")
    audio_realtime_pacing: bool = _unprefixed("audio_realtime_pacing", True)
    allow_demo_tone: bool = _unprefixed("allow_demo_tone", False)

    public_url: str | None = None
    twilio_auth_token: SecretStr | None = None
    audiosocket_port: int | None = Field(default=None, ge=1, le=65535)
    audiosocket_replies: bool = False
    audiosocket_peers: Annotated[tuple[IPvAnyNetwork, ...], NoDecode] = ()

    @field_validator("allowed_origins", "audiosocket_peers", mode="before")
    @classmethod
    def _split_addresses(cls, addresses: str | list[str]) -> list[str]:
        addresses = addresses.replace(",", " ").split() if isinstance(addresses, str) else addresses
        return [str(address).lower().rstrip("/") for address in addresses]

    @field_validator(
        "api_key",
        "admin_key",
        "twilio_auth_token",
        "webhook_secret",
        "commit_key",
        "custom_llm_shared_secret",
    )
    @classmethod
    def _empty_key_is_none(cls, key: SecretStr | None) -> SecretStr | None:
        return key if key and key.get_secret_value() else None

    @field_validator(
        "policy", "keys_file", "profiles_dir", "cache_dir", "state_dir", "clips", "custom_audio_pcm_path"
    )
    @classmethod
    def _make_absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @field_validator("record")
    @classmethod
    def _make_folder_absolute(cls, place: str | None) -> str | None:
        return str(Path(place).expanduser().absolute()) if place and "://" not in place else place

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if (self.keep_audio or self.keep_audio_share) and not self.record:
            raise ValueError("audio is kept in bundles, so keep_audio needs record")
        if self.max_replicas and self.max_replicas < self.min_replicas:
            raise ValueError("max_replicas is under min_replicas")
        return self

    @classmethod
    def load(cls, config: Path | None = None, **flags: Any) -> Settings:
        """A flag that is None was not given."""
        from_file = read_toml(config, "bad_settings") if config else {}
        given = {name: value for name, value in flags.items() if value is not None}
        with explained("bad_settings", "Settings"):
            return cls(**from_file | EnvSettingsSource(cls)() | given)

    @property
    def url(self) -> str:
        """Where a client on this machine finds the server."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    @property
    def has_keys(self) -> bool:
        return bool(self.api_key or self.admin_key or self.keys_file)

    @property
    def cores(self) -> int:
        """Those of one transcriber."""
        return math.ceil(self.replica_cpus) if self.replica_cpus else _cores()

    @property
    def worker_count(self) -> int:
        if self.replica_gpus and self.device != "cpu":
            return self.workers or GPU_WORKERS
        return self.workers or min(max(self.cores // (self.threads or 1), 1), MAX_DEFAULT_WORKERS)

    def with_model(self, name: str | None) -> Settings:
        """The settings of the engine that a transcription profile's `model` stands for."""
        if name is None:
            return self
        if name not in self.models:
            raise AuricleError("unknown_model", f"The setting `models` has no model named {name!r}.")
        return self.model_copy(update={"model": self.models[name]})

    def load_engine(self) -> Workers:
        return load_engine(
            engine=self.engine,
            model=self.model,
            device=self.device,
            cache_dir=self.cache_dir,
            workers=self.worker_count,
            threads=self.threads or min(max(self.cores // self.worker_count, 1), 4),
            smart_turn=self.smart_turn,
        )

    @property
    def ledger(self) -> Path:
        """Where the content of each profile and policy is kept under its name."""
        return self.state_dir / "profiles"

    def load_profiles(self) -> Library:
        library = Library.load(self.profiles_dir, self.ledger)
        library.default_vad, library.default_transcription = self.vad_profile, self.transcription_profile
        library.pair(None, None, 16_000)  # An unknown default is refused now, not at the first call.
        return library


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
