"""What distributions say about themselves, and how they refuse bad input."""

import re
from pathlib import Path

import numpy as np
import pytest

from hiermc.errors import InputError
from hiermc.populations import (
    MODELS,
    Beta,
    BetaByMoments,
    ChirpMass,
    Dirichlet,
    Galaxy,
    HalfNormal,
    Histogram,
    Mixture,
    MultivariateNormal,
    Normal,
    PowerLaw,
    PowerLawPeak,
    Product,
    RedshiftPowerLaw,
    Uniform,
)
from hiermc.slots import Computed, Name, Number
from tests.populations.cases import CASES, galaxy

DOCS = (Path(__file__).parents[2] / "docs" / "distributions.md").read_text(encoding="utf-8")
UNIT = Normal(mean=0, sd=1)


def normal(of, mean=0, sd=1):
    return Normal(of=of, mean=mean, sd=sd)


def mixture(of="x", weights=(0.5,), components=(UNIT, UNIT), **edges):
    return Mixture(of=of, weights=weights, components=components, **edges)


def trio(**changes):
    return MultivariateNormal(**{"of": ["x", "y", "z"], "mean": [0, 0, 0], "sd": [1, 1, 1]} | changes)


def peaked(**changes):
    return PowerLawPeak(**{"alpha": 3, "beta": 1, "mmin": 5, "mmax": 80, "lam": 0.1, "mpp": 34, "sigpp": 4} | changes)


RANGES = {"tau": (-1, 5), "zero": (0, 0), "positive": (0, np.inf), "most": (0.6, 1), "slope": (-2, 2)}
REFUSALS = [
    (lambda: Normal(mean=0, sdd=1), "sdd: unknown slot. Did you mean 'sd'?"),
    (lambda: Normal(mean=0), "sd: missing. This distribution needs mean, sd."),
    (lambda: Uniform(min=0), "max: missing"),
    (lambda: galaxy(min=0), "min: unknown slot"),
    (lambda: normal("x", sd=[1]), "sd: expected a number or a name, not [1]"),
    (lambda: normal("x", sd=None), "sd: expected a number or a name, not nothing"),
    (lambda: normal(["x", "y"]), "of: this distribution is over 1 parameter, not 2"),
    (lambda: normal(3), "of: expected a parameter's name"),
    (lambda: normal("x", mean="x"), "mean: the distribution of 'x' cannot depend on 'x' itself"),
    (lambda: normal("x", sd=0), "sd: must be positive and finite, not 0"),
    (lambda: normal("x", sd="zero"), "sd: must be positive and finite, but 'zero' is 0"),
    (lambda: normal("x", sd="tau"), "'tau' ranges from -1 to 5. Narrow its prior (for example with min: 0)"),
    (lambda: normal("x", mean=np.inf), "mean: must be finite"),
    (lambda: Normal(mean=0, sd=1, min=2, max=2), "max: the lower edge (2) must be below the upper edge (2)"),
    (lambda: HalfNormal(sd=1, max=-1), "max: the lower edge (0)"),
    (lambda: Beta(alpha=1, beta=1, min=2), "min: the lower edge (2) must be below the upper edge (1)"),
    (lambda: PowerLaw(slope="slope", min=0, max=1), "min: a power law can start at 0 only"),
    (lambda: PowerLaw(slope=-1, min=1, max=np.inf), "max: a power law can reach infinity only"),
    (lambda: ChirpMass(peak=1, rise=1, fall="positive"), "fall: must be above 1"),
    (lambda: galaxy(bulge_fraction="positive"), "(for example with max: 1)"),
    (lambda: trio(of=["x", "y", "x"]), "of: 'x' is listed twice"),
    (lambda: trio(mean=[0, 0]), "mean: expected 3 values"),
    (lambda: trio(sd=1), "sd: expected a list"),
    (lambda: trio(sd=[1, True, 1]), "sd.1: expected a number or a name"),
    (lambda: trio(sd=[1, 1, "tau"], corr=[0, 0, 0]), "sd.2: must be positive"),
    (lambda: trio(corr=[0.1]), "corr: expected 3 values (the upper triangle, row by row), not 1"),
    (lambda: trio(corr=[0.1, 1, 0]), "corr.1: must be strictly between -1 and 1"),
    (lambda: trio(corr=[0.9, 0.9, -0.9]), "corr: these correlations cannot all hold"),
    (lambda: Dirichlet(concentration=[1]), "concentration: expected at least 2"),
    (lambda: Dirichlet(concentration=[1, 0]), "concentration.1: must be positive"),
    (lambda: Dirichlet(concentration=[1, 1]).named("a", "b"), "concentration: expected 3 values"),
    (lambda: Product([normal("x"), UNIT]), "1.of: missing"),
    (lambda: Product([normal("x"), 3]), "1: expected a distribution"),
    (lambda: Product([normal("x"), trio()]), "1.of: 'x' already has a distribution, in factor 0"),
    (lambda: Product([normal("x", "y"), normal("y", "x")]), "cycle: 'x' needs 'y' needs 'x'"),
    (lambda: Product([normal("y", "x", -1), normal("x")]), "0.sd: must be positive"),
    (lambda: Product([mixture(f"x{i}") for i in range(9)]), "512 combinations of components, and at most 256"),
    (lambda: mixture(components=[UNIT]), "components: expected a list of at least 2"),
    (lambda: mixture(components=[UNIT, "normal"]), "components.1: expected a distribution or a list"),
    (lambda: mixture(components=[UNIT, normal("y")]), "components.1: this is over y, but the mixture is over x"),
    (lambda: mixture(["x", "y"]), "components.0.of: this distribution is over 1 parameter, not 2"),
    (lambda: mixture(components=[UNIT, [normal("x", sd="tau")]]), "components.1.0.sd: must be positive"),
    (lambda: mixture(components=[UNIT, Uniform(min=0, max=1)], min=2), "component x_1 lies wholly outside"),
    (lambda: mixture(weights=[0.5, 0.5]), "weights: expected 1 value (one for each component but the last"),
    (lambda: mixture(weights=["tau"]), "weights.0: must be between 0 and 1"),
    (lambda: mixture(weights=[0.5, "most"], components=[UNIT] * 3), "weights: these sum to 1.1"),
    (lambda: mixture(None, components=[trio(), trio()], min=0), "min: only a mixture over one parameter can be cut"),
    (lambda: mixture(min=1, max=0), "max: the lower edge (1)"),
    (lambda: BetaByMoments(mean=0.1, variance=0.1), "variance: must be below mean × (1 − mean)"),
    (lambda: peaked(of="mass_1"), "of: this distribution is over 2 parameters, not 1"),
    (lambda: peaked(mmax=120), "mmax: reaches 120, above the ceiling of 100"),
    (lambda: peaked(mmax=4), "mmax: the lower edge (5)"),
    (lambda: peaked(ceiling="positive"), "ceiling: must be a number, not a name"),
    (lambda: peaked(delta_m="tau"), "delta_m: must be at least 0"),
    (lambda: RedshiftPowerLaw(lamb=1, max="most"), "max: must be a number, not a name"),
    (lambda: RedshiftPowerLaw(lamb=1, cosmology="Planck15LAL"), "Did you mean 'Planck15_LAL'?"),
    (lambda: Histogram(weights="w", min=0, max=1), "bins: missing. A histogram needs edges, or else"),
    (lambda: Histogram(weights="w", edges=[0, 1, 2], bins=2), "bins: cannot go with edges"),
    (lambda: Histogram(weights="w", min=0, max=1, bins=2.5), "bins: must be a whole number from 2 to 256"),
    (lambda: Histogram(weights="w", min=1, max=1, bins=3), "max: must be above min"),
    (lambda: Histogram(weights="w", edges=[0, 2, 1]), "edges: expected 3 to 257 numbers, each above"),
    (lambda: Histogram(weights="w", edges=[0, "tau", 1]), "edges.1: must be a finite number"),
    (lambda: Histogram(weights=[0.5], edges=[0, 1, 2, 3]), "weights: expected 2 values (one for each bin but"),
    (lambda: Histogram(weights=[0.5, "most"], edges=[0, 1, 2, 3]), "weights: these sum to 1.1"),
]


@pytest.mark.parametrize(("build", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_refuses(build, message):
    with pytest.raises(InputError, match=rf"(^|\s){re.escape(message)}"):
        build().check(RANGES)


def test_accepts_ranges_that_touch_an_edge_and_names_with_no_range():
    Product([normal("x", "tau", "positive"), normal("y", sd="unknown")]).check(RANGES)
    full = mixture(weights=[0.33, 0.56, 0.11], components=[UNIT] * 4)  # the floats sum to just over 1
    full.check({})
    assert full.log_density({"x": 0.0}) == pytest.approx(UNIT.named("x").log_density({"x": 0.0}))


def test_slots_may_be_computed():
    edge = Computed(np.add, (Name("a"), Number(1.0)))
    distribution = Uniform(of="x", min=0, max=edge)
    distribution.check({"a": (-5, 5)})
    assert distribution.edge_names == {"a"}
    assert distribution.log_density({"x": 1.0, "a": np.asarray(3.0)}) == pytest.approx(-np.log(4))


def test_edge_names_include_the_scale_of_a_bounded_support():
    assert Beta(alpha="a", beta=1, scale="s", min="low").edge_names == {"s", "low"}


def test_slots_are_reported_as_written():
    keys = [key for key, _ in Product([mixture("w"), trio(corr=[0, 0, "r"])]).slots()]
    assert keys[:2] == [(0, "weights", 0), (0, "components", 0, "mean")]
    assert keys[-1] == (1, "corr", 2)


@pytest.mark.parametrize(
    ("weights", "count", "names"),
    [("w", 2, {"w[0]"}), (["w"], 2, {"w"}), (["w"], 3, {"w[0]", "w[1]"}), ("w", 3, {"w[0]", "w[1]"})],
)
def test_one_name_stands_for_all_the_weights(weights, count, names):
    assert mixture(weights=weights, components=[UNIT] * count).needs == names


def test_priors_are_named_later():
    shares = Dirichlet(concentration=[1, 2, 3])
    assert (shares.size, shares.named("w[0]", "w[1]").bounds({})["w[1]"]) == (3, (0, 1))
    assert MultivariateNormal(mean=[0, 0], sd=[1, 1], corr=[0.5]).named("a", "b").of == ("a", "b")
    assert mixture(None, min=0).named("a").bounds({}) == {"a": (0, np.inf)}
    listed = mixture(None, components=[UNIT, [UNIT], mixture(None)], weights="w")
    assert listed.named("a").of == ("a",)


def test_a_dirichlets_scores_are_those_of_its_conditionals():
    shares = Dirichlet(of=["a", "b", "c"], concentration=[0.5, "k", 3, 1])
    z, values = np.random.default_rng(1).normal(0, 2, (5, 3)), {"k": np.arange(1.0, 6)}
    values |= shares.from_scores(z, values)
    np.testing.assert_allclose([part.to_score(values[part.of[0]], values) for part in shares.parts], z.T, atol=1e-7)


def test_an_empty_bin_holds_no_draws_and_no_density():
    histogram = Histogram(of="x", edges=[0, 1, 2, 3, 4, 5], weights=[0, 0.7, 0, 0.3])
    assert set(histogram.draw({}, (500,), np.random.default_rng(1))["x"].astype(int)) == {1, 3}
    np.testing.assert_allclose(np.exp(histogram.log_density({"x": np.arange(5.0)})), [0, 0.7, 0, 0.3, 0], atol=1e-15)


def test_nested_components_have_their_own_labels():
    labels = [branch.components for branch in CASES["mixture, nested"].distribution.branches()]
    assert labels == [("x_0",), ("x_1",), ("x_2", "x_2_0"), ("x_2", "x_2_1")]
    joint = mixture(["x", "y"], components=[[normal("x"), mixture("y")], [normal("x"), normal("y")]])
    assert joint.branches()[1].components == ("x_0", "x_0_y_1")


def test_plausible_ranges_are_merged():
    masses = mixture("M", components=[UNIT, ChirpMass(peak=0.2, rise=12, fall=5)])
    plausible = Product([galaxy(), masses, normal("x")]).plausible
    assert set(plausible) == {"distance", "l", "b", "M"}
    assert plausible["b"][1] == np.pi / 2
    assert "unit: deg" in plausible["l"][2]


def test_signatures_mark_optional_slots():
    assert Normal.signature() == "mean, sd, [min], [max]"
    assert Uniform.signature() == "min, max"
    assert Galaxy.signature().endswith("disk_height, [sun_distance]")


@pytest.mark.parametrize("name", MODELS)
def test_the_docs_list_each_model_with_its_slots(name):
    assert f"| `{name}` | `{MODELS[name].signature()}` |" in DOCS


@pytest.mark.parametrize("name", MODELS)
def test_each_model_states_its_formula_or_how_it_follows_from_another(name):
    assert re.search(rf"\bp\(.+\) [=∝] |^(As|A) ({'|'.join(MODELS)})\b", MODELS[name].__doc__)


def test_the_examples_in_the_docs_run():
    examples = re.findall(r"```python\n(.*?)```", DOCS, re.DOTALL)
    assert len(examples) == DOCS.count("```") / 2 > 0
    for example in examples:
        exec(example, {})
