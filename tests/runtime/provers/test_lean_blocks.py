from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from refold.runtime.provers.lean.blocks import lifted, listed_items, placed, read_blocks, steps_of
from refold.runtime.verifiers.lean.text.tokens import tokenize


def blocks_of(body):
    return read_blocks(body, list(tokenize(body)))


def heads(body):
    return [[step.head for step in block.steps] for block in blocks_of(body)[1:]]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (":= by\n  intro h; simp [a,\n b]\n  exact h -- rfl", [["intro", "simp", "exact"]]),
        (
            ":= by\n  constructor\n  · simp\n    rfl\n  · omega",
            [["constructor", "·", "·"], ["simp", "rfl"], ["omega"]],
        ),
        (
            ":= by\n  cases n with\n  | zero => rfl\n  | succ n =>\n    simp\n  done",
            [["cases", "done"], ["rfl"], ["simp"]],
        ),
        (
            ":= by first | rfl | (rcases h with a | b) | omega",
            [["first"], ["rfl"], ["("], ["rcases"], ["omega"]],
        ),
        (":= by if p then simp; rfl else exact if q then a else b", [["if"], ["simp", "rfl"], ["exact"]]),
        (":= by\n  conv => lhs; simp\n  split <;> [rfl; skip]", [["conv", "split"]]),
        (":= ⟨by exists 1, 2⟩", [["exists"]]),
        (":= ⟨by simp, by omega⟩", [["simp"], ["omega"]]),
        (":= by ext <;> simp; rfl", [["ext", "rfl"], ["simp"]]),
        ("| 0 => rfl\n| n + 1 => by\n  simp\ndecreasing_by omega", [["rfl"], ["by"], ["simp"], ["omega"]]),
    ],
)
def test_layout_and_brackets_give_the_steps(body, expected):
    assert heads(body) == expected


@pytest.mark.parametrize("move", ["exact h |>.mp k", "exact f <| g x", "simp [*] at h <;> exact (a || b)"])
def test_a_bar_in_an_operator_does_not_end_an_alternative(move):
    text = f":= by\n  first\n  | {move}\n    done\n  | skip"
    (first,) = read_blocks(text, list(tokenize(text)))[1].steps
    assert [len(block.steps) for block in first.blocks] == [2, 1]


def test_a_lifted_block_goes_back_as_it_was():
    text = "by\n    cases h\n    · simp\n\n      rfl"
    assert lifted(text, 7, len(text)) == "cases h\n· simp\n\n  rfl"
    assert placed(lifted(text, 7, len(text)), 4) == text[7:]


def test_each_item_of_a_list_can_be_cut_out():
    def without_each(step):
        return [step[: item.cut_start] + step[item.cut_end :] for item in listed_items(step)]

    assert without_each("simp [f [1, 2], ← g] at h") == ["simp [← g] at h", "simp [f [1, 2]] at h"]
    assert without_each("simp [f] at h") == ["simp at h"]


PIECES = "by first | · ; <;> => ( ) ⟨ ⟩ [ ] , cases with simp try all_goals sorry where decreasing_by --"
SOUP = st.lists(st.sampled_from([*PIECES.split(), "\n", "\n  ", "\n    "]), max_size=40).map(" ".join)


@settings(max_examples=400)
@given(st.sampled_from([":=", "|", "where"]), SOUP)
def test_any_text_gives_steps_that_nest_and_do_not_overlap(opener, soup):
    body = f"{opener} {soup}"
    blocks = blocks_of(body)
    for block in blocks:
        assert all(left.end <= right.start for left, right in pairwise(block.steps))
        assert not block.parent or block.parent.start <= block.start < block.end <= block.parent.end
    for step in steps_of(blocks):
        assert all(0 <= item.cut_start < item.cut_end for item in listed_items(body[step.start : step.end]))


def test_nesting_far_deeper_than_any_proof_is_read_flat():
    assert len(blocks_of(":= by " + "(" * 20_000 + "rfl" + ")" * 20_000)) <= 201
