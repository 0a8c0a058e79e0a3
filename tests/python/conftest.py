import os
import subprocess
import sys

import pytest

import rille

HAS_GPU = len(rille.devices()) > 1


@pytest.fixture(autouse=True)
def on_the_cpu_in_a_scratch_folder(tmp_path, monkeypatch):
    rille.use("cpu")
    monkeypatch.chdir(tmp_path)


def need_gpu():
    if not HAS_GPU:
        (pytest.fail if os.getenv("RILLE_REQUIRE_DEVICE") == "cuda" else pytest.skip)("needs a GPU")


@pytest.fixture(params=["cpu", "cuda:0"])
def device(request, on_the_cpu_in_a_scratch_folder):
    if request.param != "cpu":
        need_gpu()
    rille.use(request.param)
    return request.param


@pytest.fixture
def gpu(on_the_cpu_in_a_scratch_folder):
    need_gpu()
    return rille.use("cuda:0")


@pytest.fixture
def run_python():
    def run(source, **options):
        return subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, timeout=120, **options)

    return run
