"""The real numbers of a run, step by step, in textbook terms."""

from bnlang.api.tracing.report import Trace
from bnlang.api.tracing.tracer import trace

__all__ = ["Trace", "trace"]
