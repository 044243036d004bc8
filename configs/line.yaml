# A straight line with errors on both axes and intrinsic scatter.
sources:
  simulate: {n: 100, seed: 1}
  measured:
    x: {error: 0.2}
    y: {error: 0.2}
population:
  - {model: normal, of: x, mean: x_mean, sd: x_sd}
  - {model: normal, of: y, mean: intercept + slope * x, sd: scatter}
priors:
  intercept: {model: normal, mean: 0, sd: 10}
  slope: {model: normal, mean: 0, sd: 10}
  scatter: {model: half_normal, sd: 2}
  x_mean: {model: normal, mean: 0, sd: 10}
  x_sd: {model: half_normal, sd: 5}
truth: {intercept: 1, slope: 1.5, scatter: 0.5, x_mean: 0, x_sd: 1}
derived:
  x_crossing: -intercept / slope
