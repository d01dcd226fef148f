import os
import subprocess
import sys

import numpy as np
import pytest

from asr.arrays import Packed
from asr.matmul import matmul


@pytest.mark.parametrize("seed", range(20))
def test_matmul_agrees_with_numpy_and_keeps_rows_apart(seed):
    rng = np.random.default_rng(seed)
    m, k, n = rng.integers(1, [400, 70, 100])
    a, b = rng.standard_normal((m, k), np.float32), rng.standard_normal((n, k), np.float32).T
    product = matmul(a, b)
    assert product == pytest.approx(np.float64(a) @ b, abs=1e-4)
    rows = rng.permutation(m)[: rng.integers(m + 1)]
    assert np.array_equal(matmul(a[rows], b), product[rows])


def test_packed_sequences_index_like_a_list():
    packed = Packed.of([np.arange(2), np.arange(3)])
    assert [list(packed[-1]), list(packed[-2])] == [[0, 1, 2], [0, 1]]
    assert list(packed.take(np.array([-1]))[0]) == [0, 1, 2]
    with pytest.raises(IndexError):
        packed[2]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", ["empty", "cut", "folder"])
def test_a_damaged_cache_heals(tmp_path, suffix, damage):
    code = """if True:
        import numpy as np
        from asr import compiler, hmm
        compiler.on_first_compile(lambda: print("compiled", end=" "))
        print(hmm.left_to_right(1).sample(2, np.random.default_rng(0)).tolist(), end="")
    """

    def run():
        cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", code], env=cache)

    run()
    (path,) = tmp_path.rglob(f"*.{suffix}")
    if damage == "folder":  # which not even root can read or replace
        path.unlink()
        path.mkdir()
    else:
        path.write_bytes(path.read_bytes()[: 60 * (damage == "cut")])
    assert run() == b"compiled [0, 0]"
    assert run() == (b"compiled [0, 0]" if damage == "folder" else b"[0, 0]")
