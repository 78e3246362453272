import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from refold.events.checks import Task
from refold.runtime.verifiers.lean.text.header import read_header
from refold.runtime.verifiers.lean.text.outline import named_outside_proofs, outline, read_commands
from refold.runtime.verifiers.lean.text.syntax import LeanSyntax
from refold.runtime.verifiers.lean.text.tokens import tokenize, words

SYNTAX = LeanSyntax()
FILE = """\
import Std
/-! Notes on theorem proving. -/
namespace A.B
section
/-- Doc. -/
@[simp, grind =] private theorem one (h : let k := 1; k = 1) : |x| = 1 := by
  open Nat in simp
open Nat in
set_option maxRecDepth 9 in
protected lemma _root_.two : ∀ n : Nat, n = n
  | 0 => rfl
  | _ + 1 => rfl
end
instance (priority := low) : Inhabited T where default := 0
example : (do let x ← m; pure x) = m := rfl
end A.B
alias three := two
def «a b» := s!"{1} theorem" -- def hidden
deriving instance Repr for T
"""
PIECES = [
    *(
        "theorem t",
        "lemma l",
        "def d",
        "example",
        "instance",
        "namespace N",
        "section",
        "end",
        "mutual",
        "in",
    ),
    *(
        "open X",
        "set_option o 1",
        "private",
        "@[",
        "]",
        "(",
        ")",
        "{",
        "}",
        "⟨",
        ":",
        ":=",
        "|",
        "=>",
        "by",
        "where",
    ),
    *(
        "/-",
        "-/",
        "/--",
        "--",
        '"',
        's!"',
        'r#"',
        "'",
        "«",
        "»",
        "\\",
        "#eval",
        "sorry",
        "simp",
        "let",
        "+",
        "x",
    ),
    *("\n", "\n  ", "\r\n", " ", "\ufeff", "\0", "\t"),
]
fragments = st.lists(
    st.sampled_from(PIECES).flatmap(lambda p: st.sampled_from([p, p + " "])), max_size=25
).map("".join)


def shape(commands):
    return [
        (each.name, each.start, each.body_start, each.end, each.namespace, words(each.tokens))
        for each in commands
    ]


def test_declarations_get_their_full_names_and_their_bodies():
    found = [(each.name, FILE[each.start :][:5], FILE[each.body :][:5]) for each in SYNTAX.declarations(FILE)]
    assert found == [
        ("A.B.one", "/-- D", ":= by"),
        ("two", "open ", "| 0 ="),
        ("instance#1", "insta", "where"),
        ("example#1", "examp", ":= rf"),
        ("«a b»", "def «", ":= s!"),
    ]


def test_a_command_that_a_library_defines_ends_the_one_before_it():
    assert [command.kind for command in outline(FILE)][-4:] == ["end", "alias", "def", "deriving"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a /- b /- c -/ d -/ e -- f", ["a", "e"]),
        ("h' 'x' '\"' f''", ["h'", "'x'", "'\"'", "f''"]),
        ('r#"a " b"# "c \\" d"', ['r#"a " b"#', '"c \\" d"']),
        ('s!"a {f "b" {c}} d"', ["s!", '"a {', "f", '"b"', "{", "c", "}", '} d"']),
        ("«a -- b».c₁?", ["«a -- b».c₁?"]),
        ("/-/ a -/ b", ["b"]),
    ],
)
def test_tokens_are_cut_as_lean_cuts_them(text, said):
    assert words(tokenize(text)) == said


@given(fragments)
def test_every_token_belongs_to_one_command_in_order(text):
    tokens = list(tokenize(text))
    assert all(text[token.start : token.end] == token.text for token in tokens)
    commands = read_commands(text, 0, len(text))
    assert not commands or [token for command in commands for token in command.tokens] == tokens


@given(st.integers(0, len(FILE)), st.integers(0, 30), fragments)
def test_an_outline_patched_from_a_neighbour_equals_one_read_afresh(start, length, inserted):
    padding = "-- " + "x" * 400 + "\n"
    outline(padding + FILE)
    text = padding + FILE[:start] + inserted + FILE[start + length :]
    assert shape(outline(text)) == shape(read_commands(text, 0, len(text)))


def test_the_outline_of_any_head_of_a_known_file_equals_one_read_afresh():
    padding = "-- " + "x" * 400 + "\n"
    outline(padding + FILE)
    for cut in range(len(FILE)):
        text = padding + FILE[:cut]
        assert shape(outline(text)) == shape(read_commands(text, 0, len(text)))


@given(fragments, fragments)
def test_no_text_makes_a_reader_fail(text, code):
    source = f"theorem goal : True := sorry\n{text}"
    SYNTAX.splice(Task("", "", "lean", source, ("goal",)), source, code)
    SYNTAX.splice(Task("", "", "lean", text), code, code)
    for declaration in SYNTAX.declarations(text):
        SYNTAX.mutate(text, declaration)
    assert read_header(read_header(text).text) == read_header(text)


@pytest.mark.parametrize(
    "piece",
    [
        "theorem t# : a := b\n",
        "open A in\n",
        "(",
        "@[",
        "/- ",
        '"',
        's!"{',
        "«",
        "r#",
        "simp (a := ",
        "x\n",
        "| ",
        "private ",
        "sorry ",
        "section\n",
    ],
)
def test_a_hundred_thousand_characters_of_anything_are_read_in_seconds(piece):
    flood = "".join(piece.replace("t#", f"t{number}") for number in range(100_000 // len(piece)))
    task = Task("", "", "lean", "theorem goal : True := sorry\n", ("goal",))
    candidate = f"theorem goal : True := by {flood}"
    began = time.process_time()
    SYNTAX.declarations(flood)
    SYNTAX.splice(task, task.text, candidate)
    assert time.process_time() - began < 20  # anything quadratic would take minutes


def test_a_theorem_is_named_outside_proofs_only_by_a_statement_or_another_command():
    text = (
        "theorem A.in_proof : True := trivial\ntheorem B.in_proof : True := A.in_proof\n"
        "theorem in_statement : 0 < 1 := by decide\ntheorem «in data» : 0 < 2 := by decide\n"
        "theorem uses : #[7][0]'in_statement = 7 := by simp [A.in_proof]\n"
        "def zero : Fin 2 := ⟨0, «in data»⟩\nattribute [simp] _root_.uses\n"
    )
    assert sorted(named_outside_proofs(text)) == ["in data", "in_statement", "uses"]
