"""The first pass: unrolls loops, instances and imports, and declares every name."""
