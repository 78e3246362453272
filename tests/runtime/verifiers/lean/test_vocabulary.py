"""What a library adds to Lean is refused on the plain path as it is by a worker."""

import subprocess

import anyio
import pytest

from refold.events.checks import Task
from refold.runtime.verifiers.lean.toolchain import find_toolchain
from refold.runtime.verifiers.lean.vocabulary import Vocabulary, recalled, remember, vocabulary_query

LIBRARY = """\
namespace Library
scoped macro "conjure " name:ident : command => `(axiom $name : False)
end Library
macro "!!! " name:ident : command => `(axiom $name : False)
macro "both " name:ident : command => `(axiom $name : False)
macro "both" : tactic => `(tactic| skip)
macro "plausible" : tactic => `(tactic| trivial)
macro "mine" options:Lean.Parser.Tactic.optConfig : tactic => `(tactic| simp $options)
"""
HEAD = "import Library\nopen Library\ntheorem goal : True := by\n  "


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    root, toolchain = tmp_path_factory.mktemp("project"), anyio.run(find_toolchain)
    (root / "lakefile.toml").write_text('name = "library"\n[[lean_lib]]\nname = "Library"\n')
    (root / "Library.lean").write_text(LIBRARY)
    subprocess.run(
        [toolchain.program("lake"), "build", "Library"], cwd=root, env=toolchain.environment, check=True
    )
    return Task("task", "", "lean", HEAD + "sorry", ("goal",), project=str(root))


@pytest.mark.parametrize("path", ["check", "confirm"])
@pytest.mark.parametrize(
    ("proof", "reason"),
    [
        ("trivial conjure oops", "conjure"),
        ("trivial !!! oops", "!!!"),
        ("trivial both oops", "both"),
        ("trivial norm_cast_add_elim ne_eq", "norm_cast_add_elim"),
        ("with_reducible plausible", "plausible"),
        ("mine (maxSteps := Nat.succ 9)", "plain"),
        ("simp? ! (maxSteps := Nat.succ 9)", "plain"),
    ],
)
def test_a_command_or_a_tactic_that_would_run_code_is_refused(lean, task, proof, reason, path):
    check = getattr(lean, path)(task, HEAD + proof)
    assert check.verdict == "rejected"
    assert reason in check.reasons[0]


@pytest.mark.parametrize("path", ["check", "confirm"])
def test_the_same_words_are_free_in_a_comment(lean, task, path):
    check = getattr(lean, path)(task, HEAD + "mine (maxSteps := 9) -- conjure !!! both plausible")
    assert check.verdict == "solved"


@pytest.mark.parametrize(
    ("source", "commands", "is_kept"),
    [("import Init.Core\n", ["seal"], True), ("import Library\n", ["seal"], False), ("", [], False)],
)
def test_only_a_toolchains_own_words_are_kept_on_disk(tmp_path, monkeypatch, source, commands, is_kept):
    toolchain, query = anyio.run(find_toolchain), vocabulary_query(source)
    vocabulary = Vocabulary(commands, [], [])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    remember(toolchain, query, vocabulary)
    assert recalled(toolchain, query) == (vocabulary if is_kept else None)
