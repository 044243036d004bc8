# A Galaxy with a thin and a thick disk, which is defined in two_disks.py, from 2000 simulated stars.
sources:
  simulate: {n: 2000, seed: 1}
  measured:
    distance: {value: parallax, error: 0.01, in: inverse}
    l: {error: 0.001}
    b: {error: 0.001}
population:
  - {model: two_disks.py:TwoDisks, of: [distance, l, b], radius: Rd, thin: Z_thin, thick: Z_thick, thick_share: f_thick}
priors:
  Rd: [1, 5]
  Z_thin: [0.1, 0.5]
  Z_thick: [0.5, 2]
  f_thick: [0, 1]
truth: {Rd: 2.6, Z_thin: 0.3, Z_thick: 0.9, f_thick: 0.25}
