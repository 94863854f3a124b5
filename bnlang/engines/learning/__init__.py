"""Learns tables from cases: by counting where they are complete, and by EM where they are not."""
