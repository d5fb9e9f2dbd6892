"""How many threads a call uses, and what it leaves of the user's own settings."""

import inspect
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from threadpoolctl import threadpool_limits

import bitfold
from bitfold import _core
from bitfold._common import threads
from tests.programs import output_of
from tests.public_calls import CALLS, X

NO_VARIABLES = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"])


def test_omp_num_threads_caps_the_default(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (threads.resolve_threads(None), threads.resolve_threads(3)) == (1, 3)
    monkeypatch.setenv("OMP_NUM_THREADS", "100000")
    assert 1 <= threads.resolve_threads(None) <= os.cpu_count()


def v1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


def v2(folder, quota):
    return {f"{folder}/cpu.max": f"{quota} 100000\n"}


TOP = "sys/fs/cgroup"
V2_MOUNT = f"29 23 0:26 / /{TOP} rw shared:4 - cgroup2 cgroup2 rw\n"
V1_MOUNT = f"35 29 0:30 {{}} /{TOP}/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"
V1_TOP = f"{TOP}/cpu,cpuacct"


@pytest.mark.parametrize(
    ("groups", "mounts", "files", "cores"),
    [
        ("", "", {}, 0),
        ("0::/\n", V2_MOUNT, v2(TOP, "max"), 0),
        ("0::/\n", V2_MOUNT, v2(TOP, 150_000), 2),
        ("0::/a/b\n", V2_MOUNT, v2(f"{TOP}/a", "max") | v2(f"{TOP}/a/b", 300_000), 3),
        ("0::/a/b:c\n", V2_MOUNT, v2(f"{TOP}/a", 10_000) | v2(f"{TOP}/a/b:c", 300_000), 1),
        ("0::/a\n", V2_MOUNT, v2(f"{TOP}/other", 100_000) | v2(f"{TOP}/a/below", 100_000), 0),
        ("0::/a\n", V2_MOUNT.replace(TOP, "groups"), v2("groups/a", 400_000), 4),
        ("", "", v1(f"{TOP}/cpu", 200_000), 2),
        ("3:cpu,cpuacct:/\n", V1_MOUNT.format("/"), v1(V1_TOP, -1), 0),
        ("4:cpuset:/b\n3:cpu,cpuacct:/a/b\n", V1_MOUNT.format("/"), v1(f"{V1_TOP}/a", 500_000), 5),
        ("4:cpuset:/b\n3:cpu,cpuacct:/a\n", V1_MOUNT.format("/"), v1(f"{V1_TOP}/b", 500_000), 0),
        ("3:cpu,cpuacct:/box/7\n", V1_MOUNT.format("/box/7"), v1(V1_TOP, 200_000), 2),
        ("3:cpu,cpuacct:/box/7/a\n", V1_MOUNT.format("/box/7"), v1(f"{V1_TOP}/a", 200_000), 2),
    ],
)
def test_cpu_quotas(tmp_path, groups, mounts, files, cores):
    for name, text in (files | {"proc/self/cgroup": groups, "proc/self/mountinfo": mounts}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert _core.cpu_quota(str(tmp_path)) == cores


def blas_threads():
    return {library.num_threads for library in threads._blas_libraries()}


@pytest.fixture
def three_blas_threads():
    blas_threads()
    with threadpool_limits(3):
        yield


@pytest.fixture
def pool():
    with ThreadPoolExecutor(1) as executor:
        yield executor


def test_blas_limits_may_end_in_any_order(three_blas_threads):
    first, second = threads.limit_blas(1), threads.limit_blas(2)
    first.__enter__()
    second.__enter__()
    assert blas_threads() == {1}
    first.__exit__(None, None, None)
    assert blas_threads() == {2}
    second.__exit__(None, None, None)
    assert blas_threads() == {3}


def test_a_limit_holds_in_another_thread_than_the_users(three_blas_threads, pool):
    assert pool.submit(threads.limit_blas(1)(blas_threads)).result() == {1}
    assert blas_threads() == {3}


def test_the_users_limits_work_after_a_call_in_a_pool(pool):
    pool.submit(bitfold.ITQ(8, n_threads=1).fit, X).result()
    for wanted in (1, 3):
        with threadpool_limits(wanted):
            assert blas_threads() == {wanted}


def test_overlapping_fits_leave_blas_as_it_was(three_blas_threads):
    both_inside, first_is_done, seen = threading.Barrier(2, timeout=60), threading.Event(), []

    class Waiting(bitfold.LSH):
        def learn(self, *arguments):
            both_inside.wait()
            assert self.n_bits == 8 or first_is_done.wait(60)
            seen.append(blas_threads())
            return super().learn(*arguments)

    with ThreadPoolExecutor(2) as pool:
        first, second = (pool.submit(Waiting(bits, n_threads=1).fit, X) for bits in (8, 16))
        first.result()
        first_is_done.set()
        second.result()
    assert seen == [{1}, {1}]
    assert blas_threads() == {3}


def test_a_users_limit_that_ends_during_a_call_stays_ended(three_blas_threads):
    with ExitStack() as call, threadpool_limits(2):
        call.enter_context(threads.limit_blas(1))
    assert blas_threads() == {3}


def test_a_blas_with_a_setting_for_each_thread(monkeypatch, pool):
    class Library(threading.local):
        internal_api, num_threads = "mkl", 8

        def set_num_threads(self, n):
            self.num_threads = n

    libraries = [Library()]
    monkeypatch.setattr(threads, "_blas_libraries", lambda: libraries)
    with ExitStack() as theirs:
        with threads.limit_blas(1):
            pool.submit(theirs.enter_context, threads.limit_blas(2)).result()
            assert (blas_threads(), pool.submit(blas_threads).result()) == ({1}, {2})
        pool.submit(theirs.close).result()
    assert (blas_threads(), pool.submit(blas_threads).result()) == ({8}, {8})


def test_a_fork_during_another_threads_call_gets_the_users_setting():
    program = """
        import os, threading, scipy.linalg, threadpoolctl
        from bitfold._common import threads
        threadpoolctl.threadpool_limits(3)
        call = threads.limit_blas(1)
        other = threading.Thread(target=call.__enter__)
        other.start()
        other.join()
        if os.fork() == 0:
            os._exit(min(library.num_threads for library in threads._blas_libraries()))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert output_of(program) == "3"


@pytest.fixture(scope="module")
def cpu_times():
    """For each call, its own thread's CPU seconds and all the others', in a pool's thread.

    One thread cannot use more CPU time than wall time, so this is the stricter form of that
    comparison, and other load on the machine neither breaks it nor hides a fault.
    """
    program = """
        import json, time
        from concurrent.futures import ThreadPoolExecutor
        import scipy.linalg
        from tests.public_calls import CALLS, index_fitted_on_all_threads

        index_fitted_on_all_threads()

        def others():
            return time.process_time() - time.thread_time()

        def measure(name, n_threads):
            busy = True
            while busy:  # BLAS's threads spin for a while after they start, and after each job.
                start = others()
                time.sleep(0.02)
                busy = others() - start > 1e-4
            start, own_start = others(), time.thread_time()
            CALLS[name](n_threads=n_threads)
            return time.thread_time() - own_start, others() - start

        def measure_all():
            time.sleep(0.5)
            times = {name: measure(name, 1) for name in CALLS}
            return times | {"two threads": measure("metrics.summarize", 2)}

        print(json.dumps(ThreadPoolExecutor(1).submit(measure_all).result()))
    """
    return json.loads(output_of(program, **NO_VARIABLES))


def is_one_thread(own, others):
    return others < 0.0003 + 0.005 * own


@pytest.mark.parametrize("name", CALLS)
def test_n_threads_caps_the_cpu_time(cpu_times, name):
    assert is_one_thread(*cpu_times[name])


def test_a_second_thread_would_be_seen(cpu_times):
    assert not is_one_thread(*cpu_times["two threads"])


@pytest.mark.parametrize("module", ["graph", "hamming", "metrics", "objective"])
def test_every_kernel_with_n_threads_is_measured(module):
    for name in getattr(bitfold, module).__all__:
        call = getattr(getattr(bitfold, module), name)
        parameters = inspect.signature(call).parameters if inspect.isfunction(call) else {}
        # Where it has no default, the function is a step of other calls, on input that they check.
        if "n_threads" in parameters and parameters["n_threads"].default is None:
            assert f"{module}.{name}" in CALLS
