"""The Python interface: models, their results and their plans."""
