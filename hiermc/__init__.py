"""Fast, exact hierarchical Bayesian inference for astronomical populations."""
