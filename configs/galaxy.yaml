# The Galaxy's shape and the chirp-mass distribution from 5000 simulated white-dwarf binaries: 20,007 parameters.
# Lengths are in kpc, angles in radians and masses in solar masses.
sources:
  simulate: {n: 5000, seed: 1}
  measured:
    distance: {value: inverse_distance, error: 0.01, in: inverse}   # 8.5% at the Galactic centre
    l: {error: 0.01}
    b: {error: 0.01}
    chirp_mass: {error: 0.005}
population:
  - model: galaxy
    of: [distance, l, b]
    bulge_fraction: A
    bulge_radius: Rb
    disk_radius: Rd
    disk_height: Zd
  - {model: chirp_mass, of: chirp_mass, peak: M0, rise: rise, fall: fall, max: 1.2}
priors:
  A: [0, 1]
  Rb: [0.05, 3]
  Rd: [0.5, 8]
  Zd: [0.02, 1.5]
  M0: [0.05, 0.6]
  rise: [2, 40]
  fall: [1.5, 15]
truth: {A: 0.25, Rb: 0.5, Rd: 2.5, Zd: 0.2, M0: 0.2, rise: 12, fall: 5}
