"""Networks in and out of files. Each format's own module is imported when first needed."""

from bnlang.formats.endings import is_directed_format, is_foreign
from bnlang.formats.files import atomic_writer, read_text
from bnlang.formats.mappings import network_from_tables
from bnlang.formats.reading import read_network, read_uai_evidence
from bnlang.formats.writing import write_network

__all__ = [
    "atomic_writer",
    "is_directed_format",
    "is_foreign",
    "network_from_tables",
    "read_network",
    "read_text",
    "read_uai_evidence",
    "write_network",
]
