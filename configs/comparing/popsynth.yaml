# A grid of population-synthesis models of black-hole mergers, one in each file. The files are not part of hiermc.
samples: ../../../shared/data/popsynth/*/*.txt
masses: [m1rem, m2rem]
of: chirp_mass
header_rate: {line: 2, count: 2, per: 1}   # line 2 holds the stellar mass simulated, and then the number of mergers
exposure: 1.0e+7                           # solar masses of stars whose mergers are seen
