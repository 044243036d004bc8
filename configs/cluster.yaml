# A star cluster among field stars, from 600 simulated radial velocities (km/s).
# `hiermc summary chains/cluster.h5 --sources members.csv` gives each star's probability of membership, p_velocity_0.
sources:
  simulate: {n: 600, seed: 1}
  measured:
    velocity: {error: 3}
population:
  - model: mixture
    of: velocity
    weights: [members]           # the field takes the rest
    components:
      - {model: normal, mean: systemic, sd: dispersion}
      - {model: normal, mean: field_mean, sd: field_sd}
priors:
  members: [0, 1]
  systemic: [-200, 200]
  dispersion: [0, 15]            # the two widths do not overlap, which tells the components apart
  field_mean: [-200, 200]
  field_sd: [15, 150]
truth: {members: 0.6, systemic: 45, dispersion: 5, field_mean: 0, field_sd: 40}
