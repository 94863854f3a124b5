"""The last pass: lowers queries and evidence to formulas over questions."""
