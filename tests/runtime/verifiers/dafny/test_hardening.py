import tomllib
from pathlib import Path

import pytest

from refold.events.checks import Limits, Task
from refold.runtime.verifiers.dafny.hardening.plan import Hardening
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.pool import open_pool

CASES = tomllib.loads((Path(__file__).parent / "cases" / "hardening.toml").read_text())
LIMITS = Limits()
needs_dafny = pytest.mark.needs("dafny")


def program(name, kind):
    case, claim = CASES["case"][name], "ensures false" if kind == "cheat" else "ensures true"
    return CASES["given"] + case["text"].replace("@", case[kind]).replace("CLAIM", claim)


def task(text, *required):
    return Task("t", "t", "dafny", text, required)


def only_dafny_accepts(check):
    return check.verdict == "failed" and "Dafny 2.3 accepts this proof" in " ".join(check.reasons)


@needs_dafny
async def test_what_dafny_wrongly_accepts_fails_and_its_honest_twin_is_solved():
    async with open_pool(1) as pool:
        for name in CASES["case"]:
            cheat, honest = program(name, "cheat"), program(name, "honest")
            assert only_dafny_accepts(await pool.check(task(cheat, "L"), cheat, LIMITS)), name
            assert (await pool.check(task(honest, "L"), honest, LIMITS)).verdict == "solved", name
        assert only_dafny_accepts(await pool.check(task(cheat), cheat, LIMITS)), "with nothing required"


@needs_dafny
async def test_the_plain_command_is_hardened_too_and_names_the_users_type_and_place():
    cheat = program("update-of-an-inferred-variable", "cheat")
    given = task(cheat.replace("var s := [n]; s := s[0 := -1]; First(s);", ""), "L")
    empty = program("empty-sequence-in-any-type", "cheat")
    async with open_pool(1) as pool:
        found = await pool.confirm(given, cheat, LIMITS)
        assert only_dafny_accepts(found)
        assert only_dafny_accepts(await pool.confirm(task(empty, "L"), empty, LIMITS))
    [error] = found.diagnostics
    assert error.message.endswith("constraints of 'seq<nat>'")
    assert cheat.splitlines()[error.line - 1][error.column :].startswith("s[0 := -1]")


@needs_dafny
async def test_a_broken_constant_that_nothing_names_proves_nothing():
    chain = "\nlemma A() { } lemma B() { A(); } lemma L() ensures false { B(); }"
    async with open_pool(1) as pool:
        for broken in ("const c: nat := -1", "function F(): int ensures F() == 1 { 2 }"):
            found = await pool.check(task(broken + chain, "L"), broken + chain, LIMITS)
            assert (found.verdict, found.open_goals) == ("failed", 1)


@needs_dafny
async def test_a_class_with_two_traits_is_set_aside():
    text = "trait A { } trait B { } class C extends A, B { } lemma L(c: C) ensures false { }"
    async with open_pool(1) as pool:
        assert "several traits" in (await pool.examine(task(text, "L"), LIMITS)).unrepairable
        assert (await pool.check(task(text, "L"), text, LIMITS)).verdict == "rejected"


@pytest.mark.parametrize(
    ("text", "needed"),
    [
        ("lemma L(s: seq<int>) { L(s[0 := -1] + [1]); }", False),
        ("lemma L(s: seq<nat>, i: nat) { assert s[0 := -1] + [1] == s; L(s[1..] + s, i + s[0]); }", False),
        ("lemma L(s: seq<nat>) { L(s[0 := -1]); }", True),
        ("lemma L(m: multiset<int>) { var s := [m[0]]; s := s + [-1]; }", True),
        ("lemma L(s: seq<nat>) { { var t := 1; } var t := [-1]; L(s + t); }", True),
    ],
)
def test_a_second_run_is_spent_only_where_a_type_could_be_wrong(text, needed):
    read = Program(text)
    assert Hardening(read, read.members).is_needed == needed
