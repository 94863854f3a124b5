"""The few hot loops, over flat arrays.

Importing a module of this package imports numba, which takes longer than a small query does.
So callers import them inside the function that needs one.
"""
