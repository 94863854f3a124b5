"""Exact inference. Every method runs the same steps; only their schedule differs."""
