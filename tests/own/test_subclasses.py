import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import hiermc
from hiermc.job import load_job
from hiermc.runner.fingerprint import fingerprint
from tests.own.files import MODELS, write_own_files
from tests.runner.conftest import scratch_folder  # noqa: F401


def test_a_joint_subclass_gives_the_exact_posterior():
    write_own_files()
    changes = ["sources.measured.y={error: 0.3}", "population.0={model: mine.py:Round, of: [x, y], scale: a}"]
    result = hiermc.run("job.yaml", set=changes, ess=1000, workers=1)
    values = np.concatenate([measured.value for measured in result.record.measurements.values()])
    grid = np.linspace(0.5, 3, 1000)
    weights = stats.norm.pdf(values[:, None], 0, np.hypot(grid, 0.3)).prod(0)
    mean = np.average(grid, weights=weights)
    sd = np.average((grid - mean) ** 2, weights=weights) ** 0.5
    assert result["a"].mean() == pytest.approx(mean, abs=4 * sd / 1000**0.5)
    assert result["a"].std() == pytest.approx(sd, rel=0.12)


def test_a_truncated_subclass_travels_with_its_helpers():
    write_own_files()
    sent = pickle.dumps(load_job("job.yaml", ["population.0.min=1"]).model.population)
    for file in Path().glob("*.py"):
        file.unlink()
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).log_density({'x': 2.0, 'a': 1.5}))"
    printed = subprocess.run([sys.executable, "-c", script], input=sent, capture_output=True, check=True).stdout
    exact = stats.rayleigh(scale=1.5)
    assert float(printed) == pytest.approx(exact.logpdf(2) - exact.logsf(1))


def test_only_a_real_change_of_a_subclass_is_noticed():
    write_own_files()
    before = fingerprint(load_job("job.yaml"))
    Path("mine.py").write_text(f"# a comment\n{MODELS}")
    assert fingerprint(load_job("job.yaml")) == before
    Path("mine.py").write_text(MODELS.replace("(0.0, np.inf)", "(0.0, 1e3)"))
    assert fingerprint(load_job("job.yaml"))["the population"] != before["the population"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("class Bad(Univariate): pass", "Bad must define log_pdf, quantile, score"),
        ("class Bad(Rayleigh):\n def quantile(self, z, s): return s.scal", r"AttributeError at .*mine\.py:\d+"),
        ("class Bad(Rayleigh):\n def __init__(self): pass", "Bad raised TypeError"),
        ("class Bad(Rayleigh):\n def log_pdf(self, f, s, o): return -f[0]", "must return a Scratch"),
        ("class Bad(Rayleigh):\n def score(self, x, s): return x", "score is not the inverse"),
        (
            "class Bad(Rayleigh):\n def log_pdf(self, f, s, o): return super().log_pdf(f, s, o + 1)",
            "population.0: Bad integrates to 2.718",
        ),
        ("Bad = Rayleigh(of='x', scale=1)", "Name the class"),
    ],
)
def test_faulty_subclasses_are_refused(code, message):
    write_own_files(code)
    with pytest.raises(hiermc.InputError, match=message):
        load_job("job.yaml", ["population.0.model=mine.py:Bad"])
