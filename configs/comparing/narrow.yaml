# A model for `hiermc compare`: a population, the values of its names, and how many detections it predicts.
population:
  - {model: log_normal, of: chirp_mass, mu: centre, sigma: width}
truth: {centre: 2.3, width: 0.3}
expected_detections: 40
