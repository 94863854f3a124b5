"""From text to terms: what each name stands for, and the errors found on the way."""
