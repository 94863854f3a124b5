"""Every exact method agrees with enumeration, on programs that use the whole language."""

import pytest

import bnlang
from tests.compiler.programs import Author

METHODS = ("auto", "exact", "polytree", "junction_tree", "elimination")


def answer(model, query, method):
    """The numbers of a result. Those of rows are by rank and state, so that ties must agree."""
    try:
        result = model.query(query, method=method).to_dict()
    except bnlang.ImpossibleEvidence:
        return {"impossible": 1}
    assert result["exact"]
    if "marginals" in result:
        return [p for states in result["marginals"].values() for p in states.values()]
    if "rows" in result:
        return {(rank, *row["states"]): row["p"] for rank, row in enumerate(result["rows"])}
    return [float(result["value"])]


@pytest.mark.parametrize("seed", range(25))
def test_exact_methods_agree_with_enumeration(seed):
    text = Author(seed).program()
    model = bnlang.compile(text)
    for query in (line for line in text.splitlines() if line.startswith("query")):
        expected = pytest.approx(answer(model, query, "enumeration"), rel=1e-9, abs=1e-12)
        for method in METHODS:
            try:
                assert answer(model, query, method) == expected, f"{method}: {query}\n{text}"
            except bnlang.Error as refusal:
                if method != "polytree" or "polytree" not in str(refusal):
                    raise
