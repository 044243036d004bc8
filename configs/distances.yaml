# The scale of 1000 simulated distances. Each is measured through an amplitude, so its error is Gaussian in 1/d.
sources:
  simulate: {n: 1000, seed: 1}
  measured:
    distance: {value: inverse_distance, error: 0.05, in: inverse}
population:
  - {model: half_normal, of: distance, sd: alpha}
priors:
  alpha: [0.1, 10]
truth: {alpha: 2}
