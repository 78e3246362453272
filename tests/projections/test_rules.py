import pytest
from hypothesis import given
from hypothesis import strategies as st

from refold.events.errors import RefoldError
from refold.events.repair import FIELDS, Candidate
from refold.projections.rules import CONTROLLERS, parse_rule

rules = st.lists(st.sampled_from(FIELDS), min_size=1, unique=True).flatmap(
    lambda fields: st.tuples(*(st.sampled_from([field, f"-{field}"]) for field in fields)).map(",".join)
)
pools = st.lists(st.fixed_dictionaries(dict.fromkeys(FIELDS, st.integers(0, 1))), min_size=1, max_size=5).map(
    lambda rows: [Candidate(j, fields) for j, fields in enumerate(rows, 1)]
)


def test_a_rule_ends_in_the_call_index_and_is_read_in_any_case_and_spacing():
    assert str(parse_rule(" V, +i , - E")) == "v,i,-e,-j"
    assert str(parse_rule("v,j")) == "v,j"
    assert str(parse_rule("Promoted")) == CONTROLLERS["promoted"].rule


@pytest.mark.parametrize(
    ("text", "cause"),
    [("v,x", "'x' is not"), ("v,,i", "'' is not"), ("v,i,-v", "v twice"), ("v;drop", "not a")],
)
def test_a_bad_rule_names_its_fault(text, cause):
    with pytest.raises(RefoldError, match=cause):
        parse_rule(text)


@given(st.text(alphabet="vipc-+, j;é\n") | rules)
def test_any_text_is_refused_or_survives_being_written_out(text):
    try:
        rule = parse_rule(text)
    except RefoldError:
        return
    assert parse_rule(str(rule)) == rule


@given(rules, pools)
def test_the_winner_is_what_filtering_field_by_field_leaves(text, pool):
    rule, left, decided = parse_rule(text), pool, None
    for field, sign in rule.terms:
        values = [sign * (each.j if field == "j" else each.fields[field]) for each in left]
        best = [each for each, value in zip(left, values, strict=True) if value == max(values)]
        decided = field if len(left) > len(best) == 1 else decided
        left = best
    assert [rule.choose(pool)] == [rule.choose(pool[::-1])] == left
    assert rule.deciding_field(pool) == decided
