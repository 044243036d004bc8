"""Which model do the data prefer? Evidences, and reversible jump between models."""
