import random
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from refold.events.checks import Task
from refold.runtime.verifiers.dafny import LANGUAGE
from refold.runtime.verifiers.dafny.backends.dafny2.hardening import Hardening2
from refold.runtime.verifiers.dafny.integrity import review
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.tokens import Source
from refold.runtime.verifiers.dafny.tree import MAX_NESTING

EXAMPLES = [
    path.read_text() for path in sorted((Path(__file__).parents[4] / "examples/dafny").glob("*/*.dfy"))
]
VOCABULARY = sorted(
    {token for text in EXAMPLES for token in Source(text).tokens}
    | {
        "module",
        "class",
        "datatype",
        "match",
        "case",
        "=>",
        "calc",
        "by",
        "/*",
        '"',
        "@",
        "ghost",
        "assume",
        "\r",
    }
)


def exercise(task, candidate):
    program = Program(candidate)
    assert [token for member in program.members for token in member.node.tokens if token != "}"] == [
        token for token in program.source.tokens if token != "}"
    ]
    review(Program(task), program)
    review(program, Program(task))
    list(Hardening2(program, program.members, "2.3.0", is_lone=True).edits())
    names = tuple(Program(task).callables)[-1:]
    LANGUAGE.syntax.splice(Task("t", "t", "dafny", task, names), task, candidate)
    for declaration in LANGUAGE.syntax.declarations(candidate):
        assert declaration.start <= declaration.body <= declaration.end
        LANGUAGE.syntax.mutate(candidate, declaration)


@given(st.text() | st.lists(st.sampled_from(VOCABULARY)).map(" ".join))
def test_any_text_is_read_to_its_end(text):
    exercise(EXAMPLES[0], text)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_programs_are_read_to_their_end(seed):
    rng = random.Random(seed)
    for text in EXAMPLES * 3:
        tokens = Source(text).tokens
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(tokens))
            tokens[at : at + rng.randint(0, 2)] = rng.choices(VOCABULARY, k=rng.randint(0, 2))
        exercise(text, " ".join(tokens))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("a /* b /* c */ d */ e", ["a", "e"]),
        ("a /*/ b", ["a", "/*"]),
        ("x' 'a' 'a'b '\\'' '\"' y", ["x'", "'a'", "'a'b", "'\\''", "'\"'", "y"]),
        ('@"a""\\" "\\"//" z', ['@"a""\\"', '"\\"//"', "z"]),
        ("s[1..2] !in t !inside", ["s", "[", "1", "..", "2", "]", "!in", "t", "!", "inside"]),
        ("\ufeffa // b\rc", ["a", "c"]),
    ],
)
def test_tokens_end_where_dafnys_do(text, tokens):
    assert Source(text).tokens == tokens


NESTINGS = {
    "parentheses": lambda n: f"assert {'(' * n}x{')' * n};",
    "calls": lambda n: f"assert {'f(' * n}x{')' * n};",
    "blocks": lambda n: "if x { " * n + "}" * n,
    "branches": lambda n: "if x { } else " * n + "{ }",
    "negations": lambda n: f"assert {'!' * n}x;",
    "fields": lambda n: f"assert x{'.f' * n};",
    "quantifiers": lambda n: f"assert {'forall x | ' * n}x;",
    "matches": lambda n: f"assert {'match x case A => ' * n}x;",
    "calculations": lambda n: "calc { x; " * n + "}" * n,
    "lets": lambda n: f"assert {'var a := ' * n}x{'; a' * n};",
    "lambdas": lambda n: f"assert {'(a requires ' * n}x{' => a)' * n};",
    "patterns": lambda n: f"var {'(' * n}x{')' * n} := y;",
}


@pytest.mark.parametrize("nest", NESTINGS.values(), ids=NESTINGS)
def test_nesting_is_read_up_to_a_limit_and_refused_past_it(nest):
    for depth in range(MAX_NESTING // 4, MAX_NESTING + 1, 7):
        task = f"method M() {{ {nest(depth)} }}"
        exercise(task, task.replace("x", "y"))
    assert not Program(f"method M() {{ {nest(MAX_NESTING // 4)} }}").members[0].problem
    assert "nested more than" in Program(f"method M() {{ {nest(5000)} }}").members[0].problem.why


SHAPES = {
    "members": lambda n: "".join(f"method M{k}() {{ x := 1; HINT }}\n" for k in range(n)),
    "statements": lambda n: "method M() { " + "x := x + 1; HINT " * n + "}",
    "chain": lambda n: "method M() { HINT x := " + "a < b && " * n + "c; }",
    "angles": lambda n: "method M() { HINT x := " + "a < " * n + "c; }",
    "debris": lambda n: "method M() { HINT }" + "lemma ( { " * n,
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_ten_times_the_text_takes_about_ten_times_the_calls(shape):
    def calls(size):
        count = 0

        def note(*_):
            nonlocal count
            count += 1

        sys.setprofile(note)
        try:
            review(
                Program(shape(size).replace("HINT", "")), Program(shape(size).replace("HINT", "assert x;"))
            )
        finally:
            sys.setprofile(None)
        return count

    assert calls(300) < 13 * calls(30)
