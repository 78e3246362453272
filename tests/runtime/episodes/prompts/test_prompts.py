import re
from typing import get_args

import pytest
import toy  # noqa: F401  (registers its language)
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from refold.events.checks import Check, Diagnostic, Stage, Task
from refold.events.repair import Strategy
from refold.runtime.episodes.prompts import BuiltInPrompter, Sizes, longest_prompt
from refold.runtime.episodes.prompts.toolchain import describe_toolchain
from refold.runtime.models.base import Attempt, Brief
from refold.runtime.models.replies.fences import fenced_blocks
from refold.runtime.verifiers.pool import open_pool

TEXT = "theorem t (n : Nat) : n + 0 = n := by\n  exact foo\n"
TASK = Task("t", "f", "lean", TEXT, ("t",))
ROOM = 60_000


def failing(*messages, line=2):
    found = tuple(Diagnostic("error", line, 2, said, goals=("n : Nat\n⊢ n + 0 = n",)) for said in messages)
    return Check("failed", Stage.ERRORS, (), found, len(found))


def brief(task=TASK, check=None, tried=(), **changes):
    parent = Attempt(None, 0, 0, "", check or failing("unknown identifier 'foo'"))
    return replace(Brief(task, "local", parent, tuple(tried), 17, 0, 1), **changes)


def prompter(asked, room=ROOM, excerpt=8000):
    baseline = asked.parent.check if asked.parent.id is None else failing("unknown identifier 'foo'")
    return BuiltInPrompter(asked.task, baseline, Sizes(room, min(room, excerpt)))


def write_prompt(asked, room=ROOM):
    prompt = next(prompter(asked, room).prompts(asked))
    return prompt.system, prompt.text


def attempt(proof, check):
    return Attempt(proof, TEXT.index("exact"), len(TEXT) - 1, proof, check)


def shown_file(task, room, check=None):
    return fenced_blocks(write_prompt(brief(task, check), room)[1])[0].code


def test_a_prompt_holds_the_file_the_goals_and_what_failed_already():
    cheat = Check("rejected", Stage.UNCHECKED, ("it uses native_decide",))
    tried = [attempt("ring", failing("unknown tactic")), attempt("native_decide", cheat)]
    system, prompt = write_prompt(brief(tried=tried), ROOM)
    for part in (
        TEXT,
        "unknown identifier 'foo'",
        "⊢ n + 0 = n",
        "  ring\n",
        "unknown tactic",
        cheat.reasons[0],
    ):
        assert part in prompt
    assert "sorry" in system


def test_the_parents_proof_comes_after_the_file_and_a_solved_one_is_asked_for_another_proof():
    solved = attempt("simp", Check("solved", Stage.VERIFIED))
    _, prompt = write_prompt(brief(parent=solved, tried=[solved]), ROOM)
    assert "by\n  simp\n" in prompt
    assert "different proof" in prompt
    assert prompt.index("exact foo") < prompt.index("by\n  simp\n")


@pytest.mark.parametrize(("language", "word"), [("lean", "Lean 4"), ("dafny", "{:axiom}"), ("toy", "toy")])
def test_each_strategy_seed_replicate_and_call_has_a_prompt_of_its_own(language, word):
    base = brief(replace(TASK, language=language))
    briefs = [replace(base, strategy=strategy) for strategy in get_args(Strategy)]
    briefs += [replace(base, seed=25), replace(base, replicate=8), replace(base, j=9)]
    assert len({write_prompt(each, ROOM) for each in briefs}) == len(briefs)
    assert word in write_prompt(base, ROOM)[0]


@given(st.lists(st.sampled_from(["```", "````", "\n", "{", "}", "{j}", "lean", "~~~"])).map("".join))
def test_fences_and_braces_in_the_file_stay_inside_its_block(junk):
    text = f"/- {junk}\n-/\ntheorem t : True := trivial"
    assert shown_file(replace(TASK, text=text), ROOM) == text


@given(
    st.sampled_from(get_args(Strategy)),
    st.integers(0, 40),
    st.integers(0, 20),
    st.sampled_from([1, 300, 50_000]),
    st.sampled_from([100, 3000, ROOM]),
)
def test_no_flood_of_messages_makes_a_prompt_longer_than_the_dry_run_allows(
    strategy, errors, tries, size, room
):
    check = replace(failing(*["x" * size] * errors), reasons=("y" * size,))
    tried = [attempt(f"{n}" + "z" * size, check) for n in range(tries)]
    prompt = write_prompt(brief(check=check, tried=tried, strategy=strategy), room)
    assert len("".join(prompt)) <= longest_prompt(TASK, Sizes(room, room), 1)


def filler(name, count=300):
    return "".join(f"theorem {name}{n} : {n} < {n + 1} := by\n  decide\n\n" for n in range(count))


LONG = f"""import Std.Data.HashMap
open Nat

section Closed
variable (forgotten : Nat)
{filler("a")}end Closed

namespace Outer
variable {{α : Type}}
  (kept : α)

def twice (n : Nat) : Nat := n + n

def quadruple (n : Nat) : Nat := twice (twice n)

theorem quadruple_zero : quadruple 0 = 0 := by
  unfold quadruple; rfl

theorem named_in_the_error : 7 = 7 := rfl

{filler("b")}theorem neighbour : 1 = 1 := by
  exact Eq.refl 1

theorem t (n : Nat) : quadruple n = 4 * n := by
  exact foo

theorem too_late (n : Nat) : quadruple n = n * 4 := sorry
{filler("c")}end Outer
"""


def test_a_long_lean_file_is_cut_down_to_what_the_proof_needs():
    task = replace(TASK, text=LONG, required=("Outer.t",))
    shown = shown_file(task, 1500, failing("`named_in_the_error` does not apply"))
    wanted = [
        "import Std.Data.HashMap\nopen Nat",
        "namespace Outer\nvariable {α : Type}\n  (kept : α)",
        "def twice (n : Nat) : Nat := n + n",
        "twice (twice n)",
        "theorem quadruple_zero : quadruple 0 = 0",
        "theorem named_in_the_error : 7 = 7",
        "exact Eq.refl 1",
        "quadruple n = 4 * n := by\n  exact foo",
    ]
    places = [shown.index(part) for part in wanted]
    assert places == sorted(places)
    for part in ("forgotten", "too_late", "unfold quadruple"):
        assert part not in shown


def test_a_prompt_that_does_not_fit_has_shorter_ones_that_keep_the_target():
    asked = brief(replace(TASK, text=LONG, required=("Outer.t",)))
    prompts = [prompt.text for prompt in prompter(asked, excerpt=ROOM).prompts(asked)]
    sizes = list(map(len, prompts))
    assert sizes == sorted(set(sizes), reverse=True)
    assert sizes[-1] < 3000 < 20_000 < sizes[0]
    assert "quadruple n = 4 * n := by" in prompts[-1]
    assert len(list(prompter(brief()).prompts(brief()))) == 1


def test_a_long_dafny_file_shows_what_is_declared_after_the_target_too():
    others = "".join(f"method M{n}(x: int) returns (y: int) {{ y := x; }}\n" for n in range(300))
    text = f"lemma L(n: nat)\n  ensures Sum(n) >= 0\n{{\n}}\n{others}function Sum(n: nat): int {{ n + 1 }}\n"
    shown = shown_file(Task("t", "f", "dafny", text, ("L",)), 1000)
    assert "ensures Sum(n) >= 0" in shown
    assert "{ n + 1 }" in shown


@given(st.integers(200, 20_000), st.sampled_from(["Outer.t", "a0", "Outer.c299", "absent"]))
def test_excerpts_fit_their_room_and_hold_the_target(room, name):
    shown = shown_file(replace(TASK, text=LONG, required=(name,)), room)
    assert len(shown) <= room
    assert name == "absent" or f"theorem {name.removeprefix('Outer.')} " in shown


def test_nothing_below_a_lean_target_is_shown_and_a_long_proof_is_shown_whole():
    proof = "theorem t : True := by\n" + "  skip\n" * 2000 + "  trivial"
    shown = shown_file(replace(TASK, text=f"{filler('a')}{proof}\n\ntheorem below : True := trivial\n"), ROOM)
    assert shown.endswith(proof)
    assert len(shown) < len(proof) + 8100


def test_every_call_of_a_task_starts_with_the_same_text_and_draws_are_that_text_alone():
    task = replace(TASK, text=LONG, required=("Outer.t",))
    start = LONG.index("exact foo")
    parent = Attempt("p", start, start + 9, "simp [a7]", failing("`a7` is no use"))
    first = brief(task)
    later = brief(task, tried=[parent], parent=parent, strategy="rewrite", j=3, seed=2, facts="- `a fact`")
    one, two, draw = (
        next(prompter(first).prompts(each)) for each in (first, later, replace(later, draw=True))
    )
    assert one.text[: one.stable] == two.text[: two.stable] == draw.text
    assert "4 * n := by\n  simp [a7]" in two.text[two.stable :]
    assert "a fact" in two.text


@pytest.mark.parametrize("strategy", ["local", "multi_error", "reconstruct"])
@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("lean", "theorem t : True := by\n  sorry -- to do\n"),
        ("lean", "theorem t : True := sorry"),
        ("dafny", "lemma t() ensures true\n{\n}\n"),
    ],
)
def test_a_bare_placeholder_is_not_treated_as_a_proof_to_mend(strategy, language, text):
    _, prompt = write_prompt(brief(Task("t", "f", language, text, ("t",)), strategy=strategy))
    assert not re.search("as little|Mend all|meant to make|Repair", prompt)
    assert re.search("as little|Mend all|meant to make", write_prompt(brief(strategy=strategy))[1])


@pytest.mark.parametrize(("header", "has_grind"), [("", True), ("prelude\nimport Init.Omega\n", False)])
async def test_a_prompt_names_the_lean_version_and_only_the_tactics_that_are_imported(header, has_grind):
    task = replace(TASK, text=header + TEXT)
    async with open_pool(1) as pool:
        toolchain = await describe_toolchain(pool, task)
    asker = BuiltInPrompter(task, failing("no"), Sizes(ROOM, ROOM), toolchain)
    for strategy in get_args(Strategy):
        prompt = next(asker.prompts(brief(task, strategy=strategy)))
        said = prompt.system + prompt.text
        assert re.search(r"Lean 4\.\d+.*`omega`", said)
        assert ("grind" in said, "linarith" in said) == (has_grind, False)
