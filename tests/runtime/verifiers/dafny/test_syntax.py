import pytest

from refold.events.checks import Task
from refold.runtime.verifiers.dafny import LANGUAGE

syntax = LANGUAGE.syntax
FILE = """\
module M {
  const limit := 3 // about the limit
  // About Zero.
  lemma Zero(n: nat)
    ensures n * 0 == 0
  {
    assert true;
  }

  class C {
    method Count(n: nat) returns (r: nat)
      ensures r == n
    {
      r := 0;
      ghost var start := r;
      while r < n
        invariant r <= n // bounded
        decreases n - r
      {
        Zero(r); r := r + 1;
      }
      assert r == n;
    }
  }
}
"""
ZERO = "lemma Zero(n: nat)\n  ensures n * 0 == 0\n{\n  assert 1 == 1;\n}"


def splice(code, text=FILE, required=("M.Zero",)):
    return syntax.splice(Task("t", "t", "dafny", text, required), text, code)


def mutate(text, name):
    return syntax.mutate(text, next(found for found in syntax.declarations(text) if found.name == name))


def test_declarations_have_full_names_and_their_comments():
    limit, zero, count = syntax.declarations(FILE)
    assert [(found.name, found.kind) for found in (limit, zero, count)] == [
        ("M.limit", "const"),
        ("M.Zero", "lemma"),
        ("M.C.Count", "method"),
    ]
    assert FILE[zero.start :].startswith("// About Zero.")
    assert FILE[zero.body : zero.end] == "{\n    assert true;\n  }"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "code",
    [
        ZERO,
        f"...\nmodule M {{\n// ...\n{ZERO}\n}}",
        FILE.replace("assert true", "assert 1 == 1")
        .replace("r := 0", "r:=0")
        .replace("// about the limit", ""),
        "{\n  assert 1 == 1;\n}",
        "    assert 1 == 1;",
    ],
    ids=["member", "excerpt", "file", "body", "statements"],
)
def test_splicing_keeps_every_other_byte(code, newline):
    text = "\ufeff" + FILE.replace("\n", newline)
    assert splice(code, text) == text.replace("assert true", "assert 1 == 1")


def test_new_lemmas_go_in_order_before_the_member_that_needs_them():
    spliced = splice(f"lemma A() {{ }}\n{ZERO}\nlemma B() {{ }}")
    assert "limit\n  lemma A() { }\n\n  lemma B() { }\n\n  // About Zero." in spliced


def test_namesakes_go_to_the_required_members_in_turn():
    text = "module A { lemma L() { } } module B { lemma L() { } } module C { lemma L() { } }"
    spliced = splice("lemma L() { B(); } lemma L() { C(); }", text, ("B.L", "C.L"))
    assert (
        spliced
        == "module A { lemma L() { } } module B { lemma L() { B(); } } module C { lemma L() { C(); } }"
    )


def test_cheats_and_syntax_errors_are_kept_for_the_check():
    assert splice(f'include "x.dfy"\n{ZERO}').startswith('include "x.dfy"')
    assert "n * 0 == 1" in splice(ZERO.replace("0 == 0", "0 == 1"))
    assert "assert 1 == ;" in splice(ZERO.replace("1 == 1", "1 == "))


@pytest.mark.parametrize("code", ["", "I could not prove it.", "// nothing"])
def test_prose_is_not_a_candidate(code):
    assert splice(code) is None


def test_a_lemma_loses_its_body():
    assert mutate(FILE, "M.Zero") == FILE.replace("    assert true;\n", "")


def test_a_method_loses_its_hints_and_keeps_its_ghost_variables():
    stripped = mutate(FILE, "M.C.Count")
    assert "ghost var start := r;\n      while r < n\n      {\n" in stripped
    assert "Zero(r)" not in stripped and "assert r" not in stripped and "r := r + 1;" in stripped


@pytest.mark.parametrize(
    "text",
    [
        "lemma L() ensures true { }",
        "lemma L() ensures false { assume false; }",
        "method L() { assert true; }",
    ],
)
def test_some_members_make_no_task(text):
    assert mutate(text, "L") is None
