"""DSC, the format of Microsoft's belief network tools, which bnlearn also writes."""

from functools import partial

from bnlang.diagnostics import CompileError, Source
from bnlang.formats.declarations import Family, Table
from bnlang.formats.draft import Draft
from bnlang.formats.labelled_rows import LabelledRows, require_one_for_each_parent
from bnlang.formats.lists import declare_variable, define_probability
from bnlang.formats.parsing import C_COMMENTS, Block, attributes, blocks, parse
from bnlang.formats.snippets import Snippet, shown
from bnlang.network import Network


def read(source: Source) -> Network:
    tree = parse("dsc", source, C_COMMENTS)
    draft = Draft(source)
    draft.each(blocks(tree, "node"), partial(declare_variable, draft))
    draft.each(blocks(tree, "probability"), partial(define_probability, draft, _table))
    return draft.build()


def _table(block: Block, family: Family) -> Table:
    if function := attributes(block).get("function"):
        message = f"{family.child.name} is given by the function {shown(function.text)}"
        raise CompileError(message, function.span, "bnlang reads DSC nodes with full tables only")
    runs = [entry for entry in block.children[1:] if isinstance(entry, Snippet)]
    defaults = [default.children[0] for default in blocks(block, "default")]
    bare = [row.children[0] for row in blocks(block, "bare_row")]
    if bare and family.parents:
        message = (
            f"this row of {family.child.name} does not say which states of its parents it is for"
        )
        raise CompileError(message, bare[0].span, "start it with their indices: `(0, 1) :`")
    default, *others = [*defaults, *bare] or [None]
    if others:
        raise CompileError(f"{family.title} is given twice", others[0].span)
    spellings = [list(map(str, range(size))) for size in family.parent_sizes]
    return LabelledRows(family, runs).table(spellings, partial(_read_label, family), default)


def _read_label(family: Family, label: str) -> list[int]:
    indices = label.replace(",", " ").split()
    require_one_for_each_parent(family, label, indices)
    return [parent.indexed(index, None) for parent, index in zip(family.parents, indices)]
