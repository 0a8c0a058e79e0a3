"""Memory and streams that are shared with CuPy, PyTorch and JAX on a GPU."""

import gc

import numpy as np
import pytest

import rille

SIZE, ROUNDS = 1 << 26, 200  # enough queued work that a missing wait shows


def test_cupy_shares_memory_in_order(gpu):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        theirs = cupy.zeros(SIZE)
        for _ in range(ROUNDS):
            theirs += 1
        own = rille.asarray(theirs)
        assert (own.device, own.min()) == ("cuda:0", ROUNDS)
        for _ in range(ROUNDS):
            own += 1
        back = cupy.from_dlpack(own)
        assert back.data.ptr == theirs.data.ptr and float(back.min()) == 2 * ROUNDS
        del theirs, back
        gc.collect()
        cupy.full(SIZE, -1.0)
        assert own.min() == 2 * ROUNDS


def test_torch_shares_memory_in_order(gpu):
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        theirs = torch.zeros(SIZE, device="cuda")
        for _ in range(ROUNDS):
            theirs += 1
        assert rille.min(theirs) == ROUNDS
        assert torch.from_dlpack(rille.asarray(theirs[::2])).data_ptr() == theirs.data_ptr()
    host = torch.arange(3.0)
    rille.asarray(host)[0] = 7
    assert host[0] == 7 and torch.from_dlpack(rille.full(2, 1j)).tolist() == [1j, 1j]


def test_memory_is_not_reused_under_a_borrowers_queued_work(gpu):
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        total = torch.zeros(SIZE, dtype=torch.float64, device="cuda")
        rille.zeros(SIZE).free()
        own = rille.ones(SIZE)
        borrowed = torch.from_dlpack(own)
        for _ in range(ROUNDS):
            total += borrowed
        del borrowed
        own.free()
        assert rille.full(SIZE, -5).max() == -5
        assert total.min().item() == ROUNDS


def test_jax_shares_memory(gpu):
    jax = pytest.importorskip("jax")
    theirs = jax.numpy.arange(1e6) * 2
    own = rille.asarray(theirs)
    assert (own.device, own[-1]) == ("cuda:0", 1999998)
    back = jax.numpy.from_dlpack(own)
    assert back.unsafe_buffer_pointer() == theirs.unsafe_buffer_pointer()
    assert float(jax.numpy.from_dlpack(rille.full(4, 2, dtype="float32")).sum()) == 8


def test_numpy_gets_a_copy_that_hides_no_write(gpu):
    own = rille.arange(3)
    assert not np.asarray(own).flags.writeable and np.array(own).flags.writeable
    assert np.from_dlpack(own, device="cpu").tolist() == [0, 1, 2]
    with pytest.raises(BufferError, match="GPU"):
        memoryview(own)
    with pytest.raises(ValueError, match="GPU"):
        np.asarray(own, copy=False)
