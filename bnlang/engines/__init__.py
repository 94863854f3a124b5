"""Answers questions: reduces each to a problem, has it planned, and runs the plan."""
