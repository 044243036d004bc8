"""Each mistake gives one line that names the file, the line and the key."""

from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hiermc.errors import InputError
from hiermc.job import build_job, load_job, read_document
from tests.job.samples import JOB, write

END = "truth: {alpha: 2}"

MISTAKES = [
    ("priors:", "prior:", ":10: prior: unknown key. Did you mean 'priors'?"),
    ("error:", "eror:", ":4: sources.measured.x.eror: unknown key. Did you mean 'error'?"),
    ("error: 0.5", "coordinate: log", ":4: sources.measured.x.coordinate: unknown key."),
    ("error: 0.5", "error:0.5", ":4: sources.measured.x.error:0.5: needs a space after the colon."),
    ("0.5", "0.5, in: invers", ":4: sources.measured.x.in: cannot be the text 'invers'. Did you mean 'inverse'?"),
    ("0.5", "true", ":4: sources.measured.x.error: expected a number or a name, not true."),
    ("{error: 0.5}", "x_obs", ":4: sources.measured.x: expected keys with values, not the text 'x_obs'."),
    ("seed: 1", "noise: no", ":2: sources.simulate.noise: expected true or false, not the text 'no'."),
    ("n: 20", "n: 2.5", ":2: sources.simulate.n: expected a whole number, not the number 2.5."),
    ("n: 20, ", "", ":2: sources.simulate: needs one of n, n_total and file"),
    ("  measured", "  likelihood: lisa\n  measured", ":4: sources.measured: belongs to likelihood: gaussian"),
    ("  measured", "  years: 4\n  measured", ":3: sources.years: belongs to likelihood: lisa"),
    ("simulate: {n: 20, seed: 1}", "", ":1: sources: needs either file"),
    ("  measured", "  file: a.csv\n  measured", ":1: sources: has both file and simulate."),
    ("  measured", "  columns: {a: b}\n  measured", ":3: sources.columns: has no catalogue to rename"),
    ("  - model", "    model", ":5: population: expected a list, with a dash before each item"),
    ("normal", "nromal", ":6: population.0.model: there is no model 'nromal'. Did you mean 'normal'?"),
    ("mean: 0", "mean:", ":8: population.0.mean: has no value."),
    ("of: x", "of: 3", ":7: population.0.of: expected a name or a list of names, not the number 3."),
    ("[0.1, 10]", "[0.1, 1, 10]", ":11: priors.alpha: a uniform prior is two numbers"),
    ("[0.1, 10]", "[0.1, ten]", ":11: priors.alpha.1: expected a number, not the text 'ten'."),
    ("[0.1, 10]", "[false, 10]", ":11: priors.alpha.0: expected a number, not false."),
    ("[0.1, 10]", "", ":11: priors.alpha: expected [low, high], a distribution or a number, not an empty value."),
    ("[0.1, 10]", "{sd: 1}", ":11: priors.alpha.model: is missing."),
    ("priors:\n  alpha: [0.1, 10]", "", ": priors: is missing."),
    (END, "truth: {alpha: None}", ":12: truth.alpha: expected a number or a list of numbers, not the text 'None'."),
    (END, END + "\nsampler: {ess: true}", ":13: sampler.ess: expected a whole number, not true."),
    (END, END + "\nsampler: {ess: inf}", ":13: sampler.ess: expected a whole number, not the number inf."),
    (END, END + "\nsampler: {max_seconds: 1:30}", ":13: sampler.max_seconds: expected a number, not the text '1:30'."),
    ("  measured", "  where: x > 0\n  measured", ":3: sources.where: has no catalogue to choose rows of"),
    ("0.5", "0.5, limit: flag", ":4: sources.measured.x.limit: cannot be simulated"),
    ("0.5", "[0.1]", ":4: sources.measured.x.error: an asymmetric error is [below, above]"),
    # The layers below word these.
    (END, END + "\nsampler: {ess: 0}", ":13: sampler.ess: "),
    ("mean: 0", "maen: 0", ":8: population.0.maen: "),
    ("mean: 0", "mean: true", ":8: population.0.mean: "),
    ("sd: alpha", "sd: alpah", ":9: population.0.sd: "),
    ("[0.1, 10]", "[10, 0.1]", ":11: priors.alpha"),
    ("n: 20", "file: a.csv", ":2: sources.simulate.file: There is no file a.csv."),
    ("n: 20", "n: 0", ":2: sources.simulate.n: "),
    ("simulate: {n: 20, seed: 1}", "file: absent.csv", ":2: sources.file: "),
    ("  measured", "  fisher: {y: linear}\n  measured", ":3: sources.fisher"),
]


@pytest.mark.parametrize(("right", "wrong", "message"), MISTAKES)
def test_mistakes(right, wrong, message):
    with pytest.raises(InputError) as refusal:
        load_job(write("job.yaml", JOB.replace(right, wrong)))
    assert str(refusal.value).startswith("job.yaml" + message)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("component", "key"),
    [("{model: nromal}", r"1\.model"), ("[{model: nromal}]", r"1\.0\.model"), ("[{}]", r"1\.0\.model"), ("3", "1")],
)
def test_mistakes_inside_a_mixture(component, key):
    mixture = f"{{model: mixture, of: x, weights: [0.5], components: [{{model: half_normal, sd: 1}}, {component}]}}"
    with pytest.raises(InputError, match=rf"^--set: population\.0\.components\.{key}: "):
        load_job(write("job.yaml", JOB), [f"population.0={mixture}"])


ODD_VALUES = ["null", "true", "-1", "0", "inf", "x", "''", "[]", "[1]", "[[x]]", "{}", "{a: }", "{model: normal}"]


@settings(derandomize=True, max_examples=300, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_any_value_at_any_key_is_built_or_refused(data):
    document = read_document(write("job.yaml", JOB + "sampler: {ess: 1, method: flat}\noutput: a.h5"))
    key = data.draw(st.sampled_from([".".join(map(str, key)) for key in document.origins if key]))
    with suppress(InputError):
        build_job(document.overridden([f"{key}={data.draw(st.sampled_from(ODD_VALUES))}"]))
