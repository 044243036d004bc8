# The masses of 75 neutron stars, in solar masses. The table is not part of hiermc: see docs/own-models.md.
sources:
  file: masses.csv
  columns: {measured: mass}      # `mass` is the true mass here
  likelihood: binaries.py:log_likelihood
  allow_empty: [measured, mass_error, mass_function, total_mass, total_mass_error, q, q_error]
population:
  - model: mixture
    of: mass
    weights: [A1]
    components:                  # each is cut and renormalised separately
      - {model: normal, mean: mu1, sd: sigma1, min: 0, max: mmax}
      - {model: normal, mean: mu2, sd: sigma2, min: 0, max: mmax}
priors:
  A1: {model: beta, alpha: 3, beta: 3}
  mu1: {model: normal, mean: 1.75, sd: 1, min: 1, max: 2.5}
  mu2: {model: normal, mean: 1.75, sd: 1, min: mu1, max: 2.5}
  sigma1: {model: half_normal, sd: 2}
  sigma2: {model: half_normal, sd: 2}
  mmax: [1.9, 3.3]               # the paper's ends 1 above the heaviest true mass, which is about 2.3
