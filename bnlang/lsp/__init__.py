"""The language server: the compiler's surveys, put in the terms of the protocol."""
