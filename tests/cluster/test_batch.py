import os
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from auricle.cluster.batch import run_batch
from auricle.cluster.batch.checkpoint import FOLDER, open_checkpoint
from auricle.cluster.batch.parcel import Parcel
from auricle.cluster.environment import embedded_environment, free_port
from auricle.speech.errors import AuricleError
from auricle.speech.settings import Settings
from benchmarks.cluster import quiet_home
from benchmarks.corpus import units
from benchmarks.server import AURICLE
from tests.driver import said
from tests.recordings import CLIPS, MODEL

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def cluster():
    """The address of a head that `ray start` runs, and the environment for joining it."""
    with tempfile.TemporaryDirectory(prefix="ra") as folder:
        search_path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        environment = os.environ | embedded_environment(Path(folder))
        environment |= {"PYTHONPATH": search_path, "PYTHONUNBUFFERED": "1"}
        port = free_port()
        options = f"--port={port} --temp-dir={folder} --num-cpus=2 --object-store-memory={100 << 20}"
        options += " --include-dashboard=false --node-ip-address=127.0.0.1 --dashboard-agent-listen-port=0"
        options += " --min-worker-port=0 --max-worker-port=0"
        command = [Path(AURICLE).with_name("ray"), "start", "--head", "--block", *options.split()]
        with subprocess.Popen(
            command, env=environment | quiet_home(Path(folder)), stdout=subprocess.PIPE, text=True
        ) as head:
            assert any("--block" in line for line in head.stdout)
            yield f"127.0.0.1:{port}", environment
            for process in [*psutil.Process(head.pid).children(recursive=True), head]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def start(command, cluster, folder, **variables):
    environment = (
        cluster[1] | {"AURICLE_STATE_DIR": str(folder / "state"), "AURICLE_WORKERS": "1"} | variables
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=folder, env=environment, text=True, **pipes)


def test_transcribe_on_a_cluster_reports_a_bad_file_and_does_the_rest(cluster, tmp_path):
    names = [Path(shutil.copy(CLIPS[name].path, tmp_path)).name for name in ("weather", "delivery")]
    (tmp_path / "notes.mp3").write_text("Not audio.")
    command = [AURICLE, "transcribe", "--address", cluster[0], names[0], "notes.mp3", names[1]]
    run = start(command, cluster, tmp_path, AURICLE_MODEL=MODEL)
    stdout, stderr = run.communicate(timeout=200)
    lines = [line.split(": ") for line in stdout.splitlines()]
    assert [(name, units(text)) for name, text in lines] == [
        *zip(names, said("weather", "delivery"), strict=True)
    ]
    assert run.returncode == 1
    assert [line for line in stderr.splitlines() if not line.startswith("Transcribing: ")] == [
        "error: notes.mp3: This is not an audio or video file in a known format."
    ]


def test_a_killed_batch_resumes_and_bad_items_fail_alone(cluster, tmp_path):
    chores = {"a": "one", "b": "two", "c": "raise", "d": "hang", "e": "five", "f": "six", "g": "seven"}
    for name, text in chores.items():
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-c", "from tests.cluster.chores import main; main()", cluster[0], *chores]
    with start(command, cluster, tmp_path) as first:
        lines = [first.stdout.readline() for _ in "abc"]
        first.kill()
    assert lines == ["a ONE\n", "b TWO\n", "c item_failed\n"]

    (tmp_path / "b").write_text("remove f")
    (tmp_path / "d").write_text("crash")
    (tmp_path / "started").write_text("")
    stdout, stderr = start(command, cluster, tmp_path).communicate(timeout=200)
    assert stdout.splitlines() == [
        *("a ONE", "b REMOVE F", "c item_failed", "d worker_died"),
        *("e FIVE", "f not_shared", "g SEVEN"),
    ]
    assert "Resuming: 1 of 7" in stderr and "Traceback" not in stderr
    assert set((tmp_path / "started").read_text().split()) == {*"bcdeg"}
    assert not any((tmp_path / "state" / FOLDER).iterdir())


@pytest.mark.parametrize("address", ["local", "ray://127.0.0.1:10001", "127.0.0.1", "127.0.0.1:port", ""])
def test_an_address_of_another_kind_is_refused(address):
    with pytest.raises(AuricleError, match="auto or the head's host:port"):
        next(run_batch(max, [1], Settings(), address=address, label=""))


def test_threads_keep_the_order_and_look_only_so_far_ahead():
    started, second_is_done = [], threading.Event()

    def work(number, engine):
        started.append(number)
        if number > 0:
            second_is_done.set()
        assert second_is_done.wait(30)
        return 6 // (2 - number)

    batch = run_batch(work, range(100), Settings(workers=2), address=None, label="", needs_engine=False)
    assert [next(batch), next(batch)] == [(0, 3), (1, 6)]
    assert "ZeroDivisionError" in next(batch)[1].message
    batch.close()
    assert len(started) <= 10


def test_equal_values_have_one_name_and_a_folder_has_its_files_version(tmp_path):
    assert [*{0, 8}] != [*{8, 0}]
    assert Parcel.of([{0, 8}, (text := "ab"), text]).name == Parcel.of([{8, 0}, "ab", "".join("ab")]).name
    parcel = Parcel.of({"bundle": tmp_path})
    before = parcel.version()
    (tmp_path / "journal").touch()
    assert parcel.version() != before


def test_results_are_read_only_from_a_private_folder_by_one_run(tmp_path):
    settings = Settings(state_dir=tmp_path)
    with open_checkpoint(settings, "batch"), pytest.raises(AuricleError, match="already running"):
        open_checkpoint(settings, "batch").__enter__()
    (tmp_path / FOLDER).chmod(0o770)
    with pytest.raises(AuricleError, match="belong to you alone"):
        open_checkpoint(settings, "batch").__enter__()


def test_abandoned_results_expire(tmp_path):
    settings = Settings(state_dir=tmp_path)
    for name in ("old", "recent"):
        with suppress(KeyboardInterrupt), open_checkpoint(settings, name):
            raise KeyboardInterrupt
    os.utime(tmp_path / FOLDER / "old", (0, 0))
    with open_checkpoint(settings, "new"):
        assert {folder.name for folder in (tmp_path / FOLDER).iterdir()} == {"recent", "new"}
