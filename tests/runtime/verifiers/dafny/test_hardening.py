import tomllib
from pathlib import Path

import pytest

from refold.events.checks import Limits, Task
from refold.runtime.verifiers.dafny.backends import backend_for
from refold.runtime.verifiers.dafny.backends.dafny2.hardening import Hardening2
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.runner import Runner
from refold.runtime.verifiers.dafny.session import Session, Text, remembered_reports
from refold.runtime.verifiers.dafny.toolchain import find_toolchain
from refold.runtime.verifiers.dafny.workspace import Workspace

CASES = tomllib.loads((Path(__file__).parent / "cases" / "hardening.toml").read_text())
LIMITS = Limits()
needs_dafny = pytest.mark.needs("dafny")


def program(name, kind):
    case, claim = CASES["case"][name], "ensures false" if kind == "cheat" else "ensures true"
    return CASES["given"] + case["text"].replace("@", case[kind]).replace("CLAIM", claim)


def task(text, *required):
    return Task("t", "t", "dafny", text, required)


def only_dafny_accepts(check):
    return check.verdict == "failed" and "Dafny 2.3.0 accepts this proof" in " ".join(check.reasons)


@needs_dafny
async def test_what_dafny_wrongly_accepts_fails_when_hardened_and_its_honest_twin_does_not():
    runner = Runner(backend_for(await find_toolchain()), 1)
    session = Session(runner, remembered_reports(), Workspace(Path("/t.dfy")), LIMITS)

    async def holds(text, *, hardened):
        read = Program(text)
        edits = tuple(runner.backend.hardening(read, read.members, is_lone=True).edits()) if hardened else ()
        report, _ = await session.verify(Text(read, edits=edits, hardened=hardened), warm=True)
        assert not report.stopped, report
        return not report.problems

    try:
        for name in CASES["case"]:
            assert not await holds(program(name, "cheat"), hardened=True), name
            assert await holds(program(name, "honest"), hardened=True), name
    finally:
        await runner.aclose()


@needs_dafny
@pytest.mark.asyncio(loop_scope="module")
async def test_a_check_makes_the_second_run(pool):
    cheat, honest = program("concatenation", "cheat"), program("concatenation", "honest")
    assert only_dafny_accepts(await pool.check(task(cheat), cheat, LIMITS)), "with nothing required"
    assert (await pool.check(task(honest, "L"), honest, LIMITS)).verdict == "solved"


@needs_dafny
@pytest.mark.asyncio(loop_scope="module")
async def test_the_plain_command_is_hardened_too_and_names_the_users_type_and_place(pool):
    cheat = program("update-of-an-inferred-variable", "cheat")
    given = task(cheat.replace("var s := [n]; s := s[0 := -1]; First(s);", ""), "L")
    empty = program("empty-sequence-in-any-type", "cheat")
    found = await pool.confirm(given, cheat, LIMITS)
    assert only_dafny_accepts(found)
    assert only_dafny_accepts(await pool.confirm(task(empty, "L"), empty, LIMITS))
    [error] = found.diagnostics
    assert error.message.endswith("constraints of 'seq<nat>'")
    assert cheat.splitlines()[error.line - 1][error.column :].startswith("s[0 := -1]")


@needs_dafny
@pytest.mark.asyncio(loop_scope="module")
async def test_a_broken_constant_that_nothing_names_proves_nothing(pool):
    chain = "\nlemma A() { } lemma B() { A(); } lemma L() ensures false { B(); }"
    for broken in ("const c: nat := -1", "function F(): int ensures F() == 1 { 2 }"):
        found = await pool.check(task(broken + chain, "L"), broken + chain, LIMITS)
        assert (found.verdict, found.open_goals) == ("failed", 1)


@needs_dafny
@pytest.mark.asyncio(loop_scope="module")
async def test_a_class_with_two_traits_is_set_aside(pool):
    text = "trait A { } trait B { } class C extends A, B { } lemma L(c: C) ensures false { }"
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
    assert Hardening2(read, read.members, "2.3.0", is_lone=True).is_needed == needed
