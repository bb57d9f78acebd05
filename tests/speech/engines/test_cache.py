import subprocess
import sys

import pytest

from auricle.speech.engines.cache import build_once

BUILDER = """
import sys
from pathlib import Path
from auricle.speech.engines.cache import build_once

def build(folder):
    (folder / sys.argv[2]).touch()
    print("building", flush=True)
    input()

print("asking", flush=True)
print(*(file.name for file in build_once(Path(sys.argv[1]), build).iterdir()))
"""


def start_builder(folder, name):
    command = [sys.executable, "-c", BUILDER, folder, name]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "asking\n"
    return process


def test_two_processes_at_once_build_one_folder(tmp_path):
    folder = tmp_path / "model"
    with start_builder(folder, "first") as first:
        assert first.stdout.readline() == "building\n"
        with start_builder(folder, "second") as second:
            assert not folder.exists()
            assert first.communicate("\n")[0] == "first\n"
            assert second.communicate("\n")[0] == "first\n"


def test_a_killed_build_leaves_nothing_that_the_next_one_trusts(tmp_path):
    folder = tmp_path / "model"
    with start_builder(folder, "half") as killed:
        assert killed.stdout.readline() == "building\n"
        killed.kill()
    assert not folder.exists()
    build_once(folder, lambda target: (target / "whole").touch())
    assert [file.name for file in folder.iterdir()] == ["whole"]


def test_a_failed_build_leaves_no_folder(tmp_path):
    with pytest.raises(ZeroDivisionError):
        build_once(tmp_path / "model", lambda target: 1 / 0)
    assert not any(path.is_dir() for path in tmp_path.iterdir())
