import os
import subprocess
import sys

import pytest
from conftest import DIGITS, run_asr

from asr.parallel import ordered_map


def test_results_keep_their_order_and_work_stays_bounded():
    taken = []
    results = ordered_map(lambda n: n * n, (taken.append(n) or n for n in range(10**9)), 3)
    assert [next(results) for _ in range(50)] == [n * n for n in range(50)]
    assert len(taken) < 70
    results.close()


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(ordered_map(lambda n: 1 / n, range(-5, 5), 2))


@pytest.mark.skipif(sys.platform != "linux", reason="forks only on Linux")
def test_python_heavy_work_forks_if_asked_and_its_children_die_with_it():
    code = """if True:
        import os
        from asr.parallel import forking, ordered_map
        with forking():
            results = ordered_map(lambda _: os.getpid(), range(999), 2, python_heavy=True)
            print(len({next(results) for _ in range(99)}), flush=True)
        os.kill(os.getpid(), 9)
    """
    # Reading to the end of the pipe waits for every process that holds it.
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60)
    assert int(done.stdout) > 1


def test_many_files_give_the_same_output_on_one_core_or_two():
    one, two = (run_asr("recognize", *[DIGITS] * 8, "--json", "--jobs", n) for n in (1, 2))
    assert one.stdout.count(b"\n") == 2400
    assert one.stdout == two.stdout


def test_the_library_changes_nothing_in_its_callers_process():
    code = f"""if True:
        import glob, os, sys, threadpoolctl, asr
        os.register_at_fork(before=lambda: os._exit(3))
        files, model = glob.glob("{DIGITS}/*/*.wav"), asr.load()
        asr.live.warm_up(model)
        assert "numba" in sys.modules
        before = threadpoolctl.threadpool_info()
        results = model.recognize_many(files * 10, jobs=2)
        for _ in range(2500):
            next(results)
        assert threadpoolctl.threadpool_info() == before
    """
    threads = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, env=threads)
    assert done.returncode == 0, done.stderr.decode()


def test_the_default_keeps_to_a_containers_quota():
    code = "from asr.parallel import thread_count; print(thread_count(None))"
    # joblib takes the least of this limit, the affinity and the control group's quota.
    limited = os.environ | {"LOKY_MAX_CPU_COUNT": "1"}
    assert int(subprocess.check_output([sys.executable, "-c", code], env=limited)) == 1
