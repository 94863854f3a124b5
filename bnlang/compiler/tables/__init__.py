"""From terms and rows to tables of numbers, for variables and for queries alike."""
