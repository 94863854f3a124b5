"""Estimates, each with its error: samplers, search with bounds, and loopy propagation."""
