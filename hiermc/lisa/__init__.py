"""White-dwarf binaries as LISA sees them: waveform, orbits, response and noise. Only `response` imports numba."""
