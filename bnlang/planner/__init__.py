"""Chooses how to answer: elimination orders, cluster trees, steps and their cost."""
