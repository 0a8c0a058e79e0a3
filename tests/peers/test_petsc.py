"""The plug-in for PETSc, in programs that know nothing of it. PETSC_DIR chooses a PETSc other than conda-forge's."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from conftest import PROGRAM, ROOT, run_lua
from scipy.sparse.linalg import spsolve

PREFIX = Path(os.environ.get("PETSC_DIR") or ROOT / "build-peers/petsc")
SETTINGS = {
    "PETSC_DIR": str(PREFIX),
    "PATH": f"{PREFIX}/bin:{os.environ['PATH']}",
    "CFLAGS": "-Wall -Wextra -Wshadow -Werror",
    "OMPI_CC": "cc",
    "OMP_NUM_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,sm",
}
MAT_ID, VEC_ID = 1211216, 1211214  # what a matrix and a vector start with, in PETSc's binary files
TIGHT = "-ksp_rtol 1e-12 -ksp_error_if_not_converged"


def run(*words, ranks=1, fails=False, **settings):
    launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)] if ranks > 1 else []
    environment = os.environ | SETTINGS | settings
    done = subprocess.run([*launcher, *words], text=True, capture_output=True, timeout=120, env=environment)
    assert (done.returncode != 0) == fails, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A folder with the plug-in, the example and the driver."""
    if not (PREFIX / "lib/pkgconfig/PETSc.pc").exists():
        if "PETSC_DIR" in os.environ or not shutil.which("micromamba"):
            pytest.skip("needs micromamba, or PETSC_DIR with an installed PETSc")
        packages = ["petsc=3.26=real*", "openmpi"]
        subprocess.run(["micromamba", "create", "-qy", "-p", PREFIX, "-c", "conda-forge", *packages], check=True)
    folder = tmp_path_factory.mktemp("petsc")
    run(ROOT / "petsc/build", folder)
    flags = [f"-I{PREFIX}/include", f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-lpetsc"]
    run("mpicc", ROOT / "tests/peers/petsc_driver.c", "-o", folder / "driver", *flags)
    return folder


@pytest.fixture(scope="session")
def has_gpu():
    return run_lua("print(#rille.devices())").stdout != "1\n"


@pytest.fixture(params=["cpu", "cuda"])
def device(request, built, has_gpu):
    if request.param == "cuda" and not (has_gpu and "HAVE_CUDA 1" in (PREFIX / "include/petscconf.h").read_text()):
        pytest.skip("needs a GPU, and a PETSc with CUDA")
    return request.param


def aij(device):
    return "-type aijcusparse" if device == "cuda" else "-type aij"


def write_systems(matrices, b, modes):
    def vector(v):
        return np.array([VEC_ID, len(v)], ">i4").tobytes() + v.astype(">f8").tobytes()

    with open("systems.dat", "wb") as file:
        for a in (a.tocsr().sorted_indices() for a in matrices):
            file.write(np.concatenate([[MAT_ID, *a.shape, a.nnz], np.diff(a.indptr), a.indices]).astype(">i4"))
            file.write(a.data.astype(">f8").tobytes() + b"".join(map(vector, [*modes, b])))


def source(a):
    return np.cos(np.arange(a.shape[0]))


@pytest.fixture
def drive(built):
    """Gives the answer to each system, and what was printed."""

    def solve(options, *matrices, modes=(), **how):
        write_systems(matrices, source(matrices[0]), modes)
        common = f"-systems {len(matrices)} -modes {len(modes)} -use_gpu_aware_mpi 0 -options_left 0 {options}"
        printed = run(built / "driver", "-dll_append", built / "librille_petsc.so", *common.split(), **how)
        if how.get("fails"):
            return None, printed
        return np.fromfile("answers.dat", ">f8").reshape(len(matrices), -1)[:, 1:], printed

    return solve


def laplacian(n):
    line = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(n, n))
    return sp.kronsum(line, line, format="csr")


def newton(is_symmetric=False):
    """Two matrices of one pattern and a third of another, in blocks of 3 that are not full."""
    coupling = sp.csr_array([[2, 0.5, 0], [0.3, 1, 0.2], [0.1, 0, 3]])
    first = sp.kron(laplacian(11) + sp.eye_array(121), coupling, format="csr")
    second = first.copy()
    second.data *= np.random.default_rng(1).uniform(0.9, 1.1, first.nnz)
    matrices = [first, second, second + 0.1 * sp.eye_array(363, k=60)]
    return [a + a.T if is_symmetric else a for a in matrices]


def check_answers(found, matrices):
    for x, a in zip(found, matrices, strict=True):
        np.testing.assert_allclose(x, spsolve(a.tocsc(), source(a)), 0, 1e-8, equal_nan=False)


@pytest.mark.parametrize("block", [1, 3])
def test_it_applies_the_factors_that_petsc_would(drive, device, block):
    expected, _ = drive(f"-ksp_type preonly -pc_type ilu -type baij -block {block}", *newton())
    layouts = [f"{aij(device)} -block {block}", f"-type baij -block {block} -pc_rille_device {device}"]
    for layout in layouts + [f"{aij(device)} -pc_rille_block 3"] * (block == 3):
        found, printed = drive(f"-ksp_type preonly -pc_type rille {layout}", *newton())
        np.testing.assert_allclose(found, expected, 0, 1e-12, equal_nan=False)
        assert re.search(f"with ilu0 on {device}.*blocks of {block}.*\n.*analyses: 2; updates: 1\n", printed)


@pytest.mark.parametrize("layout", ["-type sbaij -block 3", "-type mpiaij", "-type aij -pc_rille_precision float"])
def test_other_layouts_and_precisions(drive, layout):
    found, _ = drive(f"{TIGHT} -ksp_type fgmres -pc_type rille {layout}", *newton(True))
    check_answers(found, newton(True))


@pytest.mark.parametrize("ranks", [1, 2, 4])
@pytest.mark.parametrize("outer", ["bjacobi", "asm"])
def test_each_rank_takes_its_part(drive, device, outer, ranks):
    options = f"{TIGHT} {aij(device)} -block 3 -pc_type {outer} -sub_pc_type rille -sub_pc_rille_preconditioner dilu"
    if (device, outer) == ("cuda", "bjacobi"):  # PETSc does not hand the block size on to these parts
        options += " -sub_pc_rille_block 3"
    found, printed = drive(options, *newton(), ranks=ranks)
    check_answers(found, newton())
    assert f"with dilu on {device}" in printed and "blocks of 3" in printed, printed


def test_it_smooths_under_petscs_multigrid(drive):
    options = "-ksp_type cg -pc_type gamg -mg_levels_pc_type bjacobi -mg_levels_sub_pc_type rille"
    found, printed = drive(f"{TIGHT} {options}", laplacian(30), ranks=2)
    check_answers(found, [laplacian(30)])
    assert "type: rille" in printed


def test_a_rank_may_have_no_rows(drive):
    found, _ = drive(f"{TIGHT} -block 3 -pc_type bjacobi -sub_pc_type rille", newton()[0][:3, :3], ranks=2)
    check_answers(found, [newton()[0][:3, :3]])


def test_vectors_and_values_stay_on_the_gpu(drive, device):
    if device == "cpu":
        pytest.skip("needs a GPU")
    _, printed = drive(f"{TIGHT} {aij(device)} -block 3 -pc_type rille -log_view", *newton()[:2])
    for event in ("PCSetUp", "PCApply"):
        downloads = re.search(f"^{event} .*", printed, re.MULTILINE)[0].split()[-3]
        assert downloads == "0", printed


def test_the_multigrid_gets_the_near_null_space(drive, device, rille):
    scale = np.random.default_rng(2).choice([-1.0, 1], 1600)
    a = sp.diags_array(scale) @ laplacian(40) @ sp.diags_array(scale)
    modes = np.linalg.qr(np.stack([scale, scale * np.linspace(0, 1, 1600)], axis=1))[0]
    sp.save_npz("a.npz", a.tocsr())
    np.savez("rest.npz", modes=modes, b=source(a))
    rille(f"""rille.use "{device}"
        local a, rest = rille.sparse.read "a.npz", rille.load "rest.npz"
        local solver = rille.sparse.solver(a, {{ method = "bicgstab", preconditioner = "amg", near_null = rest.modes }})
        rille.save("z.npy", solver:precondition(rest.b))""")
    options = f"{aij(device)} -ksp_type preonly -pc_type rille -pc_rille_preconditioner amg"
    found, printed = drive(options, a, modes=modes.T)
    np.testing.assert_allclose(found[0], np.load("z.npy"), 1e-10, 1e-10, equal_nan=False)
    assert "with a near-null space" in printed


def test_rille_may_do_the_whole_solve(drive, device):
    options = f"{aij(device)} -block 3 -ksp_type preonly -pc_type rille -pc_rille_method bicgstab"
    found, _ = drive(
        f"{options} -pc_rille_preconditioner cpr -pc_rille_pressure 0 -pc_rille_tolerance 1e-11", *newton()
    )
    check_answers(found, newton())
    _, printed = drive(f"{options} -pc_rille_tolerance 1e-30", newton()[0])
    assert "DIVERGED_PC_FAILED" in printed and "failed: " in printed


@pytest.mark.parametrize("is_symmetric", [False, True])
def test_a_direct_solve_keeps_apart_from_petscs_own_suitesparse(drive, is_symmetric):
    found, _ = drive("-ksp_type preonly -pc_type rille -pc_rille_method direct", *newton(is_symmetric))
    check_answers(found, newton(is_symmetric))


def test_a_singular_matrix_fails_its_own_solve_alone(drive, device):
    sound = newton()[0]
    singular = sound.copy()
    singular.data[: singular.indptr[1]] = 0
    options = f"-ksp_rtol 1e-12 {aij(device)} -pc_type rille"
    found, printed = drive(options, singular, sound, singular, sound)
    assert re.findall("due to (DIVERGED_PC_FAILED|CONVERGED)", printed) == ["DIVERGED_PC_FAILED", "CONVERGED"] * 2
    check_answers(found[1::2], [sound, sound])
    assert "Rille: singular pivot in block row 1" in drive(f"{options} {TIGHT}", singular, fails=True)[1]


@pytest.mark.parametrize(
    ("options", "ranks", "message"),
    [
        ("", 2, "-pc_type bjacobi or asm, and -sub_pc_type rille"),
        ("-type dense", 1, "this is of the type seqdense"),
        ("-pc_rille_preconditoner amg", 1, "did you mean 'preconditioner'"),
        ("-pc_rille_ordering rmc", 1, "did you mean 'rcm'"),
        ("-pc_rille_tolerance 1e-3", 1, "give -pc_rille_method too"),
    ],
)
def test_what_cannot_work_is_refused(drive, options, ranks, message):
    assert message in drive(f"-pc_type rille {options}", laplacian(4), ranks=ranks, fails=True)[1]


def test_complex_scalars_are_refused(built):
    assert "Rille's matrices are real" in run(ROOT / "petsc/build", CFLAGS="-DPETSC_USE_COMPLEX", fails=True)


def test_help_lists_rilles_own_options(drive):
    assert re.search("-pc_rille_restart:? <.*30.*>: the size of GMRES", drive("-pc_type rille -help", laplacian(4))[1])


def test_the_manuals_example_runs_from_an_installation(built):
    run("cmake", "--install", PROGRAM.parents[1], "--prefix", "the place")
    run("the place/share/rille/petsc/build")
    page = (ROOT / "docs/sparse-petsc.md").read_text()
    command, printed = re.search("```sh\n(mpirun [^`]*)```\n```text\n([^`]*)```", page).groups()
    _, _, ranks, *words = shlex.split(command.replace("\\\n", ""))
    assert run(*words, ranks=int(ranks)) == printed
