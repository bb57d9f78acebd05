"""The Serve application: how many of each deployment there are, where, and with what resources."""

import re
from typing import Any

import ray
from ray import serve
from ray.serve.config import AutoscalingConfig, AutoscalingPolicy, RequestRouterConfig

from ..actors.commits import CommitLog
from ..actors.directory import SessionDirectory
from ..actors.transcriber import Transcriber, wanted_replicas
from ..speech.errors import AuricleError
from ..speech.gate.policy import Policy
from ..speech.settings import Settings
from .app import Ingress
from .keyring import Keyring

APP_NAME = "auricle"
# Serve's own queue is first come, first served, so everything passes it; the limits are ours.
UNQUEUED = 10_000
QUIET = {"log_level": "WARNING", "enable_access_log": False}
ON_HEAD = {"resources": {"node:__internal_head__": 0.001}}  # A cluster does not outlive its head anyway.
CLUSTER_DEFAULTS = {"max_replicas": 8, "replica_cpus": 2, "ingress_replicas": 2}
DRAIN_S = 10
STICKY_ROUTER = "ray.serve.experimental.consistent_hash_router.ConsistentHashRouter"


def app(arguments: dict[str, Any]) -> serve.Application:
    """What a config file for `serve deploy` imports. Its `args` are settings."""
    settings = Settings.load(None, **arguments | {"host": "0.0.0.0"})
    if not settings.has_keys:
        raise AuricleError("key_required", "Set AURICLE_API_KEY or AURICLE_KEYS_FILE on the cluster.")
    return build_app(for_cluster(settings))


def for_cluster(settings: Settings) -> Settings:
    """Fills in what was not set, by what the cluster has."""
    resources = ray.cluster_resources()
    has_gpus = settings.device == "cuda" or (settings.device == "auto" and resources.get("GPU", 0) > 0)
    defaults = CLUSTER_DEFAULTS | {"replica_gpus": int(has_gpus)}
    defaults["max_replicas"] = max(defaults["max_replicas"], settings.min_replicas)
    return settings.model_copy(
        update={name: v for name, v in defaults.items() if getattr(settings, name) is None}
    )


def build_app(settings: Settings) -> serve.Application:
    library = settings.load_profiles()
    policy = Policy.load(settings.policy, settings.ledger)
    Keyring(settings)  # A bad key file is refused here, with its cause.
    transcribers = {name: _transcriber(name, settings) for name in (None, *settings.models)}
    log = _deployment(CommitLog, ON_HEAD).bind(settings)
    directory = _deployment(SessionDirectory, ON_HEAD).bind(settings, library, policy, log, transcribers)
    ingress = _deployment(Ingress, {}, num_replicas=settings.ingress_replicas or 1)
    return ingress.bind(settings, library, directory, log, transcribers[None])


async def drain() -> None:
    await serve.get_deployment_handle(SessionDirectory.__name__, APP_NAME).drain.remote(DRAIN_S)


def start_failure() -> str:
    """Why a replica did not start: our own message where there is one, or else its traceback."""
    deployments = serve.status().applications[APP_NAME].deployments.values()
    report = "\n".join(each.message for each in deployments if each.status == "DEPLOY_FAILED")
    return found[-1] if (found := re.findall("AuricleError: (.*)", report)) else report


def _transcriber(model: str | None, settings: Settings) -> serve.Application:
    options: dict[str, Any] = {"num_replicas": settings.min_replicas}
    if (settings.max_replicas or 0) > settings.min_replicas:
        scaling = AutoscalingConfig(
            min_replicas=settings.min_replicas,
            max_replicas=settings.max_replicas or 0,
            policy=AutoscalingPolicy(policy_function=wanted_replicas),
            metrics_interval_s=2,
            look_back_period_s=4,
            upscale_delay_s=4,
            downscale_delay_s=settings.scale_down_s,
        )
        options = {"autoscaling_config": scaling}
    options["request_router_config"] = RequestRouterConfig.model_validate(
        {"request_router_class": STICKY_ROUTER}
    )
    resources = {"num_cpus": settings.replica_cpus or 0, "num_gpus": settings.replica_gpus or 0}
    name = f"Transcriber-{model}" if model else "Transcriber"
    # A leaving replica is given no new jobs, and this long to finish those that it has.
    deployment = _deployment(Transcriber, resources, name=name, graceful_shutdown_timeout_s=60, **options)
    return deployment.bind(settings.with_model(model))


def _deployment(target: type, resources: dict[str, Any], name: str = "", **options: Any) -> serve.Deployment:
    return serve.deployment(
        name=name or target.__name__,
        max_ongoing_requests=UNQUEUED,
        health_check_period_s=2,  # Until it fails, a dead replica is not replaced.
        ray_actor_options={"num_cpus": 0} | resources,
        logging_config=QUIET,
        **options,
    )(target)
