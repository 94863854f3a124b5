import pytest

import bnlang
from bnlang.cli import main
from bnlang.compiler import library_models, load_program

TEMPLATES = {"inheritance", "redundancy", "sensors"}


@pytest.mark.parametrize("name", sorted(library_models().keys() - TEMPLATES))
def test_a_model_runs_with_its_asserts_true(name, capsys):
    assert main(["run", f"std.{name}"]) == 0, capsys.readouterr().err


@pytest.mark.parametrize("name", library_models())
def test_a_model_has_a_summary_a_source_and_checks(name):
    program = load_program(f"std.{name}")
    assert library_models()[name].endswith((".", "?"))
    assert "Source:" in program.source.text
    if name in TEMPLATES:  # an importer gets no variables that it did not ask for
        assert not program.network.variables
    else:
        assert {query.is_assert for query in program.queries} == {False, True}


def test_inheritance_follows_hardy_weinberg_and_mendel():
    model = bnlang.compile("""
    import std.inheritance
    type Allele = {normal, faulty}
    for who in {father, mother} {
      use Parent[who] = Founder(Allele, {faulty: 0.02, normal: rest})
      use Carrier[who] = Genotype(Parent[who], normal, faulty)
    }
    use Baby = Child(Allele, Parent[father], Parent[mother], 0)
    use Ill = Genotype(Baby, faulty, faulty)
    """)
    assert model.query("P(Ill.seen)")["true"] == pytest.approx(0.02**2)
    of_carriers = model.query("P(Ill.seen | Carrier[father].seen, Carrier[mother].seen)")
    assert of_carriers["true"] == pytest.approx(1 / 4)


def test_a_sticky_sensor():
    model = bnlang.compile("import std.sensors; use S = StickySensor(true, 0.8, 0.99, 0.1)")
    assert model.query("P(S.reading)")["true"] == pytest.approx(0.9 * 0.8)


def test_the_rumour_is_too_wide_to_be_exact():
    assert not bnlang.load("std.rumour").run()[0].exact
