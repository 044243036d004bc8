"""A search for modes that outlasts the run's time."""

import json

import hiermc
from hiermc.runner import loop


def test_it_is_given_up_and_the_old_chain_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "GRACE", 0)
    (output := tmp_path / "chain.h5").write_text("earlier")
    likelihood, population = hiermc.Gaussian({"x": hiermc.Measured(error=1)}), hiermc.Normal(of="x", mean="mu", sd=1)
    model = hiermc.Model({"x": [0.0, 1.0]}, likelihood, population, {"mu": (-3, 3)})
    result = hiermc.run(model, output=output, overwrite=True, workers=1, max_seconds=1e-9)
    assert not result.converged
    assert "no draws to save" in json.dumps(result.summary(), allow_nan=False)
    assert "NOT CONVERGED" in repr(result)
    assert output.read_text() == "earlier"
