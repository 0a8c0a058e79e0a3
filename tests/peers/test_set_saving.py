"""Saving a column never harms a Measurement Set, as python-casacore reads it afterwards."""

import fcntl
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import sets
from conftest import PROGRAM
from sets import contents, make_set

LAYOUTS = ["tiled", "any shape", "standard", "incremental", "shared tiles", "dysco"]
SAVE = """local vis = rille.radio.read("a.ms", { column = "DATA" }):add_flags { antennas = 2 }
vis:with({ data = 2 * vis.data, weight = 4 * vis.weight }):save("a.ms", { column = "%s", overwrite = true })"""


def start(source, *before, **options):
    words = [*before, PROGRAM, "--device", "cpu", "-e", source]
    return subprocess.Popen(words, text=True, stderr=subprocess.PIPE, **options)


def after_saving(before, name):
    """What SAVE makes of the columns."""
    is_bad = (before["ANTENNA1"] == 1) | (before["ANTENNA2"] == 1)
    weight = 4 * before["WEIGHT_SPECTRUM"]
    changes = {name: 2 * before["DATA"], "FLAG": before["FLAG"] | is_bad[:, None, None], "WEIGHT_SPECTRUM": weight}
    changes["WEIGHT"] = weight.mean(axis=1)
    changes["SIGMA_SPECTRUM"] = (weight if name == "DATA" else before["WEIGHT_SPECTRUM"]) ** -0.5
    if name == "DATA":
        changes["SIGMA"] = changes["WEIGHT"] ** -0.5
    return before | changes


def is_like(expected, found):
    def is_equal(name):
        if name in ("WEIGHT", "SIGMA", "SIGMA_SPECTRUM"):
            return np.allclose(found[name], expected[name], rtol=1e-6, atol=0)
        return np.array_equal(found[name], expected[name])

    return sorted(expected) == sorted(found) and all(map(is_equal, expected))


@pytest.mark.parametrize("name", ["DATA", "CORRECTED_DATA", "NEW_DATA"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_keeps_its_other_columns(rille, layout, name):
    before = contents(make_set("a.ms", layout))
    rille(SAVE % name)
    assert is_like(after_saving(before, name), contents("a.ms"))
    sets.assert_tidy("a.ms")
    with sets.table("a.ms") as saved:
        assert saved.ANTENNA.nrows() == sets.ANTENNAS
        saved.copy("deep.ms", deep=True, valuecopy=True).close()


@pytest.mark.parametrize("name", ["CORRECTED_DATA", "NEW_DATA"])
def test_a_set_that_joins_others_takes_a_column(rille, name):
    parts = sets.make_joined("a.ms")
    before = contents("a.ms")
    rille(SAVE % name)
    assert is_like(after_saving(before, name), contents("a.ms"))
    assert sorted(os.listdir("a.ms")) == ["table.dat", "table.info"]
    for part in parts:
        sets.assert_tidy(part)


def test_storage_that_is_not_replaced_is_not_touched(rille):
    make_set("a.ms", "dysco")
    files = [file for file in Path("a.ms").iterdir() if file.name.startswith("table.f")]
    before = [(file.stat().st_ino, file.stat().st_mtime_ns) for file in files]
    rille('rille.radio.read("a.ms"):save("a.ms", { column = "MODEL_DATA" })')
    assert [(file.stat().st_ino, file.stat().st_mtime_ns) for file in files] == before


def test_new_files_are_as_private_as_the_old(rille):
    make_set("a.ms")
    for file in Path("a.ms").glob("table.*"):
        file.chmod(0o600)
    rille(SAVE % "CORRECTED_DATA")
    assert {file.stat().st_mode & 0o777 for file in Path("a.ms").glob("table.*")} == {0o600}


def test_a_selection_is_refused_and_unchanged(refusal):
    with sets.table(make_set("whole.ms")) as whole:
        whole.query("ANTENNA1 == 0", name="a.ms").close()
    before = sets.fingerprint(".")
    assert "it is a selection of" in refusal(SAVE % "NEW_DATA")
    assert sets.fingerprint(".") == before


def kill_all_at(calls, count, source):
    """Stops the process that is about to make the `count`th of some system calls, and then kills it with all that
    could have cleared up after it. False if there were fewer calls."""
    trace = ["strace", "-f", "-o", "trace", "-e", f"trace={calls}"]
    trace += ["-e", f"inject={calls}:signal=STOP:when={count}"]
    Path("trace").write_text("")
    with start(source, *trace, start_new_session=True) as process:
        while "stopped by SIGSTOP" not in Path("trace").read_text():
            try:
                assert process.wait(0.01) == 0, process.stderr.read()
                return False
            except subprocess.TimeoutExpired:
                pass
        os.killpg(process.pid, signal.SIGKILL)
    return True


@pytest.mark.parametrize(
    "joined, name, calls",
    [(False, "CORRECTED_DATA", "/^rename"), (False, "NEW_DATA", "fsync"), (False, "DATA", "/^unlink")]
    + [(True, "NEW_DATA", "/^rename")],
)
def test_a_kill_at_any_step_leaves_all_old_or_all_new(rille, joined, name, calls):
    os.mkdir("first")
    os.chdir("first")
    parts = sets.make_joined("a.ms") if joined else [make_set("a.ms", "standard")]
    before, outcomes = contents("a.ms"), set()
    for count in range(1, 200):
        shutil.copytree("../first", f"../{count}", symlinks=True)
        os.chdir(f"../{count}")
        if not kill_all_at(calls, count, SAVE % name):
            break
        found = contents("a.ms")
        outcomes.add(is_like(before, found))
        assert is_like(before, found) or is_like(after_saving(before, name), found), count
        rille('rille.radio.read("a.ms"):save("a.ms", { column = "MODEL_DATA" })')
        sets.assert_same(found | {"MODEL_DATA": found["DATA"]}, contents("a.ms"))
        for part in parts:
            sets.assert_tidy(part)
    assert True in outcomes and count > 3


@pytest.mark.parametrize("layout", ["tiled", "standard", "dysco"])
@pytest.mark.parametrize("limit", [0, 3000, 20000])
def test_a_full_disk_is_an_error_that_leaves_nothing(layout, limit):
    make_set("a.ms", layout, steps=100)
    before = sets.fingerprint("a.ms")
    source = f"io.stderr:write(select(2, pcall(function() {SAVE % 'CORRECTED_DATA'} end)))"
    process = start(source, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "there is no room" in process.communicate()[1]
    assert process.returncode == 0
    assert sets.fingerprint("a.ms") == before


def test_writers_take_turns():
    before = contents(make_set("a.ms", "standard"))
    source = """local vis = rille.radio.read("a.ms", { column = "DATA", channels = %d })
    vis:with({ data = -vis.data }):add_flags({ rows = %d }):save("a.ms", { column = "OURS", overwrite = true })"""
    for writer in [start(source % (k, k)) for k in range(1, 5)]:
        errors = writer.communicate()[1]
        assert writer.returncode == 0, errors
    before["FLAG"][range(4), range(4)] = True
    sets.assert_same(before | {"OURS": -before["DATA"]}, contents("a.ms"))
    sets.assert_tidy("a.ms")


def test_a_wait_for_the_lock_says_so_and_can_be_interrupted():
    before = sets.fingerprint(make_set("a.ms"))
    with open("a.ms/table.lock", "r+b") as lock:
        fcntl.lockf(lock, fcntl.LOCK_SH, 1, 0)
        process = start(SAVE % "NEW_DATA")
        assert "another program holds its lock" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate(timeout=30)[1]
    assert sets.fingerprint("a.ms") == before


def test_a_column_is_not_replaced_under_a_program_that_has_it_open():
    before = contents(make_set("a.ms"))
    with sets.table("a.ms", lockoptions="autonoread") as opened:
        process = start(SAVE % "CORRECTED_DATA")
        assert "another program has it open" in process.stderr.readline()
        np.testing.assert_array_equal(opened.getcol("CORRECTED_DATA"), before["CORRECTED_DATA"])
    process.communicate(timeout=60)
    assert is_like(after_saving(before, "CORRECTED_DATA"), contents("a.ms"))


@pytest.mark.parametrize("file", ["table.dat", "FIELD/table.dat", "ANTENNA/table.f0", "table.f0"])
def test_a_damaged_table_is_read_or_named(rille, file):
    make_set("a.ms")
    printed = rille(f"""
        local sound = io.open("a.ms/{file}", "rb"):read "a"
        local refused = 0
        for place = 1, math.min(#sound, 6000), 149 do
          local damaged = sound:sub(1, place - 1) .. string.char(sound:byte(place) ~ 2) .. sound:sub(place + 1)
          io.open("a.ms/{file}", "wb"):write(damaged):close()
          local is_read, message = pcall(rille.radio.read, "a.ms", {{ column = "DATA" }})
          refused = refused + (is_read and 0 or 1)
          assert(is_read or message:find "a.ms", message)
        end
        print(refused)""")
    assert int(printed) > 0


@pytest.mark.parametrize("layout", ["tiled", "standard", "dysco"])
def test_a_file_that_is_cut_short_is_refused(refusal, layout):
    with sets.table(make_set("a.ms", layout, steps=100)) as opened:
        number = opened.getdminfo("DATA")["SEQNR"]
    file = max(Path("a.ms").glob(f"table.f{number}*"), key=os.path.getsize)
    os.truncate(file, file.stat().st_size * 6 // 10)
    assert "read: a.ms: " in refusal('rille.radio.read "a.ms"')
