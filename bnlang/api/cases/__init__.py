"""Tables of cases: reading and writing them, and sampling, predicting and fitting with them."""
