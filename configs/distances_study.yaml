# What does a Gaussian approximation in d cost, beside the full likelihood, as the catalogue grows?
sources:
  simulate: {n: 1000, seed: 1}
  measured:
    distance: {value: inverse_distance, error: 0.05, in: inverse}
population:
  - {model: half_normal, of: distance, sd: alpha}
priors:
  alpha: [0.1, 10]
truth: {alpha: 2}
study:
  realisations: 20
  vary:
    sources.fisher: [null, {distance: linear}]
    sources.simulate.n: [30, 150, 750]
