# A rival to narrow.yaml.
population:
  - {model: log_normal, of: chirp_mass, mu: 2.35, sigma: 0.35}
expected_detections: 45
