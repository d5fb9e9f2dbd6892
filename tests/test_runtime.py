"""Imports, instruction sets, fork, exit, Ctrl-C and progress: what all the kernels share."""

import numpy as np
import pytest

import bitfold
from bitfold import _core
from bitfold._common import extras
from tests.programs import output_of, run


def test_kernels_do_not_import_scikit_learn():
    program = """
        import sys, bitfold
        from bitfold import graph, hamming, metrics, objective
        bitfold.HammingIndex, bitfold.load
        print("sklearn" in sys.modules)
    """
    assert output_of(program) == "False"


def test_every_public_name_resolves():
    assert (
        {"HSD", "IsoMH", "HammingIndex", "save", "simd"}
        <= set(bitfold.__all__)
        <= set(dir(bitfold))
    )
    assert all(getattr(bitfold, name).__name__ == name for name in bitfold.__all__)
    with pytest.raises(AttributeError, match="IsoMh"):
        _ = bitfold.IsoMh


@pytest.mark.parametrize("level", ["", *_core.simd_levels()])
def test_the_variable_chooses_the_level(level):
    chosen = output_of("import bitfold; print(bitfold.simd())", BITFOLD_SIMD=level)
    assert chosen == (level or _core.simd_levels()[-1])


@pytest.mark.parametrize("level", sorted({"sse", "avx512", "neon"} - {*_core.simd_levels()}))
def test_a_level_that_the_cpu_lacks_is_refused(level):
    assert f"BITFOLD_SIMD is '{level}'" in run("import bitfold", BITFOLD_SIMD=level).stderr


def test_threads_work_after_fork():
    program = """
        import os, numpy as np
        from bitfold import hamming
        codes = np.random.default_rng(0).integers(0, 256, (50_000, 8), dtype=np.uint8)
        search = lambda: hamming.topk(codes[:200], codes, 5, n_threads=2).rows
        before = search()
        if os.fork() == 0:
            os._exit(7 if (search() == before).all() else 1)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert output_of(program) == "7"


@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.parametrize(
    "call",
    [
        "hamming.topk(codes, codes, 1, n_threads=n_threads)",
        "graph.knn(X, 1, n_threads=n_threads)",
    ],
)
def test_ctrl_c_stops_a_kernel(call, n_threads):
    """Each call would run for many minutes. The signal comes from a thread that needs the GIL."""
    program = f"""
        import signal, threading, numpy as np
        from bitfold import _core, graph, hamming
        signal.signal(signal.SIGINT, signal.default_int_handler)
        rng, n_threads = np.random.default_rng(0), {n_threads}
        codes = rng.integers(0, 256, (4_000_000, 4), dtype=np.uint8)
        X = rng.random((500_000, 40), np.float32)
        running = threading.Event()
        _core.progress_hook.set(lambda done: running.set())
        threading.Thread(
            target=lambda: running.wait() and signal.raise_signal(signal.SIGINT), daemon=True
        ).start()
        try:
            {call}
        except KeyboardInterrupt:
            print("stopped")
    """
    assert output_of(program) == "stopped"


@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.parametrize(
    "calls",
    [
        "[*KERNELS.values(), INDEXES['HammingIndex']]",
        "map(CALLS.get, ['VectorIndex, cosine', 'VectorIndex, no hasher', 'HSD', 'IsoMH'])",
        "[endless, endless_with_a_bar]",
    ],
)
def test_the_interpreter_exits_past_daemon_threads(calls, n_threads):
    """Calls end, poll and report progress while the interpreter is taken down."""
    program = f"""
        import sys, threading, time, numpy as np
        from bitfold import _core, hamming
        from tests.public_calls import CALLS, INDEXES, KERNELS, codes

        def endless(n_threads, codes=np.tile(codes, (40, 1))):
            hamming.topk(codes, codes, 1, n_threads=n_threads)

        def endless_with_a_bar(n_threads):
            _core.progress_hook.set(lambda done: time.sleep(0.2))
            endless(n_threads)

        def repeat(call):
            while True:
                call(n_threads={n_threads})

        class SlowToGo:
            def __del__(self, sleep=time.sleep):
                sleep(0.5)

        import sklearn.base
        sys.modules["slow"] = SlowToGo()
        for call in {calls}:
            threading.Thread(target=repeat, args=[call], daemon=True).start()
        time.sleep(0.5)
    """
    result = run(program)
    assert result.returncode == 0, result.stderr


def test_progress_is_shown_only_when_asked(capsys):
    X = np.random.default_rng(0).random((300, 8))
    bitfold.IsoMH(8).fit(X)
    assert capsys.readouterr() == ("", "")
    bitfold.IsoMH(8, verbose=True).fit(X)
    shown = capsys.readouterr()
    assert shown.out == ""
    assert "%|" in shown.err


def test_a_missing_extra_gives_its_install_command():
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[plot\]"'):
        extras.require("no_such_module", "plot")
