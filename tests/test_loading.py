"""Light imports must leave a process as sound as plain ones. Each test has a fresh process."""

import subprocess
import sys
from textwrap import dedent

import pytest


def check(code, folder=None):
    start = "import builtins, gc, sys\nfrom hiermc.loading import DEFERRED, import_lightly\n"
    start += f"sys.path.append({str(folder)!r})\n" if folder else ""
    process = subprocess.run([sys.executable, "-c", start + dedent(code)], capture_output=True, text=True, timeout=120)
    assert process.returncode == 0, process.stderr


def test_emcee_and_arviz_stats_still_do_everything():
    check("""
        emcee, array_stats = import_lightly("emcee"), import_lightly("arviz_stats.base").array_stats
        assert not {"scipy.stats", "scipy.signal", "h5py"} & sys.modules.keys()
        import numpy as np
        draws = np.random.default_rng(0).normal(size=(20, 20))
        sampler = emcee.EnsembleSampler(20, 2, lambda x: -x @ x / 2, moves=emcee.moves.KDEMove())
        sampler.run_mcmc(draws[:, :2], 5)
        assert sampler.acceptance_fraction.any()
        assert array_stats.ess(draws, method="bulk") > 100
        grid, density, _ = array_stats.kde(draws.ravel())
        assert abs(np.trapezoid(density, grid) - 1) < 0.05
        import scipy.stats
        assert type(scipy.stats) is type(sys) and isinstance(scipy.stats.gaussian_kde, type)
    """)


def test_numpy_keeps_its_own_modules():
    check("""
        import_lightly("scipy.special")
        assert not {"numpy.f2py", "numpy.testing"} & sys.modules.keys()
        import numpy as np
        assert np.testing is sys.modules["numpy.testing"] and np.ma is sys.modules["numpy.ma"]
        from scipy.stats import gmean
        np.testing.assert_allclose(gmean([1, 4]), 2)
    """)


def test_what_is_already_loaded_gets_no_stand_in():
    check("""
        import h5py, scipy.stats
        emcee = import_lightly("emcee")
        assert emcee.moves.kde.gaussian_kde is scipy.stats.gaussian_kde and emcee.backends.hdf.h5py is h5py
    """)


@pytest.mark.parametrize(
    ("library", "holds"),
    [
        ("from heavy import Thing", "'heavy' not in sys.modules and isinstance(light.Thing(), light.Thing)"),
        ("from heavy import Thing", "type(pickle.loads(pickle.dumps(light.Thing))()) is sys.modules['heavy'].Thing"),
        ("import heavy", "'heavy' not in sys.modules and light.heavy.other == 1"),
        ("from heavy import Thing, other", "light.other == 1 and isinstance(light.Thing, type)"),
        ("from heavy import *", "light.other == 1"),
        ("from heavy import Thing\nclass Own(Thing): ...", "light.Own.__base__ is sys.modules['heavy'].Thing"),
        ("from heavy import Thing\nMaybe = Thing | None", "light.Maybe == sys.modules['heavy'].Thing | None"),
        ("from third import Thing", "isinstance(light.Thing, type)"),
    ],
)
def test_another_version_of_a_library_may_ask_for_more(tmp_path, library, holds):
    (tmp_path / "heavy.py").write_text("class Thing: ...\nother = 1")
    (tmp_path / "third.py").write_text("from heavy import Thing")
    (tmp_path / "light.py").write_text(library)
    code = f"import pickle\nDEFERRED['light'] = 'heavy heavy:Thing'\nlight = import_lightly('light')\nassert {holds}"
    check(code, tmp_path)


@pytest.mark.parametrize("collecting", [True, False])
def test_the_interpreter_is_left_as_it_was_even_after_a_failure(collecting):
    check(f"""
        from contextlib import suppress
        gc.enable() if {collecting} else (gc.disable(), gc.freeze())
        state = lambda: (builtins.__import__, gc.isenabled(), bool(gc.get_freeze_count()))
        before = state()
        import_lightly("emcee")
        with suppress(ImportError):
            import_lightly("no_such_module")
        assert state() == before
    """)


def test_a_worker_imports_lightly_too():
    check("""
        from hiermc.runner.processes import start
        def work():
            import sys, hiermc.runner.workers
            return {"emcee", "scipy.stats", "numpy.f2py"} & sys.modules.keys()
        executor, loaded = start(1, work)
        assert loaded.result() == {"emcee"}
        executor.shutdown()
    """)
