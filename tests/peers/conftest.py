"""What the tests against outside programs share. Each test runs in a temporary folder of its own."""

import os
import subprocess
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ROOT / os.environ.get("RILLE_BUILD_FOLDER", "build") / "bin/rille"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_lua(source):
    return subprocess.run([PROGRAM, "-"], input=source, text=True, capture_output=True, timeout=600)


@pytest.fixture
def rille():
    """Runs Lua that must succeed, and gives what it printed."""

    def run(source):
        done = run_lua(source)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def refusal():
    """Runs Lua that must raise an error, and gives the message."""

    def run(source):
        done = run_lua(source)
        assert done.returncode == 1, done.stdout + done.stderr
        return done.stderr

    return run


@pytest.fixture
def data():
    """The folder of real files that the project does not carry."""
    folder = os.environ.get("RILLE_TEST_DATA")
    if not folder:
        pytest.skip("needs RILLE_TEST_DATA")
    return Path(folder)


@pytest.fixture
def unpack(data):
    """Unpacks one of those real Measurement Sets into the test's folder, under the given name."""

    def extract(archive, name):
        with tarfile.open(data / archive) as packed:
            top = next(Path(member).parts[0] for member in packed.getnames() if Path(member).parts)
            packed.extractall(filter="data")
        Path(top).rename(name)
        return name

    return extract
