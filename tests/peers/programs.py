"""Running DP3, WSClean and CASA. Each brings a casacore of its own, so each gets a process of its own."""

import glob
import json
import os
import subprocess
import sys
from pathlib import Path

CASA_SETTINGS = """
import casadata
measurespath = casadata.datapath
datapath = [casadata.datapath]
measures_auto_update = data_auto_update = False
"""


def run(words, **environment):
    done = subprocess.run(words, text=True, capture_output=True, timeout=600, env={**os.environ, **environment})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def dp3(*settings):
    return run([Path(sys.executable).with_name("DP3.py"), "numthreads=1", *settings], OPENBLAS_NUM_THREADS="1")


def wsclean(*arguments):
    """It refuses to start with the build of OpenBLAS that Rille uses."""
    blas = ":".join(glob.glob("/usr/lib/*/openblas-pthread"))
    return run(["wsclean", "-j", "1", *arguments], LD_LIBRARY_PATH=blas, OPENBLAS_NUM_THREADS="1")


def casa(source):
    """Runs Python that uses casatools or casatasks, with downloads off. Gives what it left in `result`."""
    settings = Path("casa_settings.py").absolute()
    settings.write_text(CASA_SETTINGS)
    ending = "\nimport json\njson.dump(globals().get('result'), open('casa_result.json', 'w'))"
    run([sys.executable, "-c", source + ending], CASASITECONFIG=str(settings), HOME=str(settings.parent))
    return json.loads(Path("casa_result.json").read_text())
