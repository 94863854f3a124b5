"""A small language for Bayesian networks."""
