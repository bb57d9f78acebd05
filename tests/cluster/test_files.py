"""The files that deploy and watch a cluster agree with the code."""

import json
import re
import shutil
import subprocess
import tomllib
from collections import Counter, defaultdict
from importlib.metadata import files
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families
from ray._common.utils import import_attr
from ray.serve.schema import ServeDeploySchema

from auricle.actors.metrics import COUNTERS, Metrics
from auricle.cluster.environment import HAPROXY_ENVIRONMENT, SERVE_ENVIRONMENT
from auricle.serve import deployments
from auricle.speech.events import Timing
from auricle.speech.rollout.state import Rollout
from auricle.speech.rollout.tally import Tally
from auricle.speech.settings import Settings

ROOT = Path(__file__).parents[2]
CLUSTER = ROOT / "cluster"
DOCKERFILE = (CLUSTER / "docker" / "Dockerfile").read_text()
LOCKED = {each["name"]: each["version"] for each in tomllib.loads((ROOT / "uv.lock").read_text())["package"]}


def read(name):
    return yaml.safe_load((CLUSTER / name).read_text())


SERVICE, JOB = (read(f"kuberay/{name}.yaml")["spec"] for name in ("service", "replay-job"))
ALERTS = read("monitoring/alerts.yaml")["groups"][0]["rules"]
PANELS = json.loads((CLUSTER / "monitoring" / "dashboard.json").read_text())["panels"]
TARGETS = [target for panel in PANELS for target in panel.get("targets", ())]


@pytest.fixture(scope="module")
def exported():
    """The labels of each series, by its metric, once everything has happened at least once."""
    metrics = Metrics()
    counts = Counter(name + ":any" * bool(label) for name, (_, label, _) in COUNTERS.items())
    metrics.add(Tally(counts, [("any", Timing(**dict.fromkeys(Timing.model_fields, 1)))], [1]))
    series = defaultdict(list)
    text = metrics.render(0, Counter(), {"any": (0, 1)}, Rollout()).decode()
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            series[sample.name].append(sample.labels)
    return dict(series)


def test_the_images_set_the_variables_that_serve_needs():
    variables = dict(re.findall(r"\b((?:RAY_|PYTHON|ORT_|HF_HUB_)\w+)=(\S+)", DOCKERFILE))
    assert variables == SERVE_ENVIRONMENT | HAPROXY_ENVIRONMENT


def test_the_build_context_has_every_package():
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]
    assert {f"!{folder}" for folder in folders.values()} <= set((ROOT / ".dockerignore").read_text().split())


def test_the_cuda_image_has_the_libraries_that_ctranslate2_opens():
    wheel = [file for file in files("ctranslate2") if file.name.startswith("libctranslate2")]
    opened = set(re.findall(rb"lib(cublas|cudnn)\w*\.so\.(\d+)", wheel[0].read_binary()))
    if not opened:
        pytest.skip("This platform's CTranslate2 has no CUDA")
    assert opened == set(re.findall(rb"nvidia-(\w+)-cu\d+==(\d+)", DOCKERFILE.encode()))


@pytest.mark.parametrize("config", [read("serve.yaml"), yaml.safe_load(SERVICE["serveConfigV2"])])
def test_a_serve_config_names_the_application_and_valid_settings(config):
    schema = ServeDeploySchema.model_validate(config)
    assert schema.model_dump(mode="json", exclude_unset=True) == config, "Ray ignores what it does not know."
    [application] = schema.applications
    assert application.name == deployments.APP_NAME
    assert import_attr(application.import_path) is deployments.app
    assert Settings.load(**application.args).model_dump(include=set(application.args)) == application.args


@pytest.mark.parametrize("cluster", [SERVICE["rayClusterConfig"], JOB["rayClusterSpec"]])
def test_a_cluster_has_the_locked_versions_and_a_token(cluster):
    groups = [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]
    images = {each["image"] for group in groups for each in group["template"]["spec"]["containers"]}
    assert images <= set(re.findall(rf"-t (auricle:{LOCKED['auricle']}-\w+)", DOCKERFILE))
    assert cluster["rayVersion"] == LOCKED["ray"]
    assert cluster["authOptions"] == {"mode": "token"}


def test_each_transcriber_fits_a_worker():
    [application] = yaml.safe_load(SERVICE["serveConfigV2"])["applications"]
    [workers] = SERVICE["rayClusterConfig"]["workerGroupSpecs"]
    limits, args = workers["template"]["spec"]["containers"][0]["resources"]["limits"], application["args"]
    each = min(
        int(limits["cpu"]) // args["replica_cpus"], int(limits["nvidia.com/gpu"]) // args["replica_gpus"]
    )
    assert each * workers["maxReplicas"] >= args["max_replicas"]


def test_queries_use_only_metrics_and_labels_that_exist(exported):
    for query in [*ALERTS, *TARGETS]:
        labels = set()
        for name, selector in re.findall(r"(auricle_\w+)(\{.*?\})?", query["expr"]):
            labels |= set(exported[name][0])
            for label, values in re.findall(r'(\w+)=~?"(.*?)"', selector):
                assert set(values.split("|")) <= {each[label] for each in exported[name]}, query
        grouped = re.findall(r"(?:by|without) \((.*?)\)", query["expr"])
        assert {*grouped, *re.findall(r"{{(\w+)}}", query.get("legendFormat", ""))} <= labels, query


def test_the_dashboard_and_the_manual_have_every_metric_and_alert(exported):
    names = {re.sub("_(bucket|count|sum)$", "", name) for name in exported}
    manual = (ROOT / "docs" / "operations.md").read_text()
    assert [name for name in names if not any(name in target["expr"] for target in TARGETS)] == []
    assert [name for name in names if f"`{name.removeprefix('auricle_')}`" not in manual] == []
    assert [rule["alert"] for rule in ALERTS if f"`{rule['alert']}`" not in manual] == []


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not on PATH")
def test_alerts_fire_when_they_should_and_only_then():
    subprocess.run(["promtool", "test", "rules", CLUSTER / "monitoring" / "alerts.test.yaml"], check=True)
