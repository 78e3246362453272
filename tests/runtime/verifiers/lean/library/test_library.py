import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from refold.events.checks import Task
from refold.runtime.verifiers.lean.library import Binder, Libraries, likeness
from refold.runtime.verifiers.lean.library.terms import mentioned
from refold.runtime.verifiers.lean.toolchain import find_toolchain

BASE = """
def triple (n : Nat) : Nat := 3 * n
theorem triple_add {m : Nat} (n : Nat) : triple (m + n) = triple m + triple n := Nat.mul_add ..
@[deprecated triple_add (since := "2025-01-01")]
theorem add_triple (m n : Nat) : triple (m + n) = triple m + triple n := triple_add n
@[deprecated add_triple (since := "2024-01-01")] theorem oldest : True := trivial
macro "by_triples" : tactic => `(tactic| simp [triple])
"""


def task(text, project=None):
    return Task("t", "t", "lean", text, project=project and str(project))


def names(constants):
    return [each.name for each in constants]


@pytest.fixture
async def core():
    return await Libraries().of(task("theorem t : True := trivial"))


@pytest.mark.parametrize(
    ("unknown", "meant"),
    [
        ("Nat.add_com", "Nat.add_comm"),
        ("List.indexOf", "List.idxOf"),
        ("Option.none_bind", "Option.bind_none"),
        ("List.length_eq_zero", "List.length_eq_zero_iff"),
        ("Std.Range", "Std.Legacy.Range"),
    ],
)
async def test_an_unknown_name_finds_what_it_became(core, unknown, meant):
    assert names(core.similar(unknown, limit=1)) == [meant]


async def test_constants_are_found_by_type_and_for_a_goal(core):
    assert names(core.search("a ∣ b → a ≤ b", 1)) == ["Nat.le_of_dvd"]
    goal = "xs ys : List α\n⊢ (xs ++ ys).reverse.length = ys.length + xs.length"
    assert {"List.length_reverse", "List.length_append"} <= set(names(core.premises(goal, 6)))
    assert core.search("") == core.premises("") == core.similar("") == []


async def test_a_protected_name_needs_its_namespace(core):
    assert core.resolve("length_append", ["List.Perm"]).name == "List.length_append"
    assert core.resolve("add_comm", ["Nat"]) is None


async def test_only_what_is_imported_counts(core):
    early = await Libraries().of(task("module\nprelude\npublic import Init.Tactics"))
    assert {"simp", "intro"} <= early.tactics < core.tactics
    assert "grind" in core.tactics - early.tactics
    assert core.get("List.length_append") and not early.get("List.length_append")
    assert all(each.module in early.modules for each in early.search("Nat le"))


async def test_a_project_is_searched_as_it_is_built_now(tmp_path):
    toolchain = await find_toolchain()
    (tmp_path / "lakefile.toml").write_text('name = "p"\n[[lean_lib]]\nname = "P"\n')
    built = tmp_path / ".lake/build/lib/lean/P"
    built.mkdir(parents=True)

    def build(module, text):
        (tmp_path / f"{module}.lean").write_text(text)
        command = [toolchain.program("lean"), f"{module}.lean", "-o", built / f"{module}.olean"]
        subprocess.run(command, cwd=tmp_path, check=True, env=os.environ | toolchain.environment)

    build("Base", BASE)
    build("Other", "theorem elsewhere : 1 < 2 := by decide")
    (built / "Corrupt.olean").write_text("not compiled by this Lean")
    libraries, asked = Libraries(), task("import P.Base\nimport P.Unbuilt", tmp_path)
    library = await libraries.of(asked)
    assert library.missing == ("P.Unbuilt",)
    assert library.get("triple_add").binders == (Binder("m", "implicit"), Binder("n", "explicit"))
    assert library.get("add_triple").deprecated.since == "2025-01-01"
    assert library.replacement("oldest") == "triple_add"
    assert names(library.same_type("add_triple")) == ["triple_add"]
    assert "by_triples" in library.tactics and library.get("elsewhere") is None
    assert await library.signatures(["triple_add", "#eval 1"]) == {
        "triple_add": "triple_add {m : Nat} (n : Nat) : triple (m + n) = triple m + triple n"
    }
    assert (await libraries.of(asked, everything=True)).get("elsewhere").module == "P.Other"

    build("Base", BASE.replace("triple_add", "triple_distrib"))
    library = await libraries.of(asked)
    assert library.get("triple_add") is None and library.replacement("oldest") == "triple_distrib"


@given(st.text(), st.text())
def test_any_text_is_a_query_and_a_name(one, other):
    assert all(mentioned(one))
    assert 0 <= likeness(one, other) <= 1.0000001
