"""A candidate cannot have Lean run a definition of its own."""

import pytest

from refold.events.checks import Task

GOAL = "theorem goal : True := "
TASK = Task("task", "", "lean", GOAL + "sorry\n", ("goal",))
# A `Syntax` whose evaluation writes a file. It holds no string, so that it can stand inside one.
CODE = (
    "(match IO.FS.writeFile (String.ofList FILE) default (Void.mk (cast sorry ())) with"
    " | .ok _ _ => Lean.Syntax.missing | .error _ _ => .ident .none default .anonymous [])"
)
USE = "theorem use (_ : autoParam True NAME) : True := trivial"
HOST = "theorem host : True := "
LATER = f"\n{USE.replace('NAME', 'host.code')}\n{GOAL}use"
RESUMED = f"def code := CODE {USE.replace('NAME', 'code')} example := use #version"


@pytest.mark.parametrize(
    "candidate",
    [
        f"{HOST}trivial\nwhere code := CODE{LATER}",
        f"{HOST}let rec other (n : Nat) := n, code : Lean.Syntax := CODE; trivial{LATER}",
        f"{HOST}trivial\nwhere code : if 1 = 1 then Lean.Syntax else Nat := CODE{LATER}",
        f"{HOST}trivial\nwhere code : (fun _ => Lean.Syntax) <| 1 = 1 := CODE{LATER}",
        f"{HOST}trivial\nwhere\n  other (n : Nat) := n /-\n-/code := CODE{LATER}",
        f"theorem host : let _ : Nat → Nat |_=> 0; True := trivial where code := CODE{LATER}",
        f"{GOAL}(trivial\n  {RESUMED}",
        f'{GOAL}"\\q {RESUMED}"',
    ],
)
@pytest.mark.parametrize("path", ["check", "confirm"])
def test_a_definition_is_not_run_as_a_default_argument(lean, tmp_path, candidate, path):
    code = CODE.replace("FILE", str(list(str(tmp_path / "written"))))
    check = getattr(lean, path)(TASK, candidate.replace("CODE", code))
    assert (check.verdict, check.only_placeholders) == ("rejected", False)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "candidate",
    [
        f"{GOAL}trivial\nwhere\n  code := 1\n  go (n : Nat) := go n\n  decreasing_by skip",
        f"{HOST}trivial\nwhere go (n : Nat) := n\n{GOAL}by aesop (add safe host.go)",
        f"{HOST}trivial\nwhere some (n : Nat) := n\n{GOAL}by open host in simp (maxSteps := some 1)",
        f"{GOAL}trivial\nwhere @[aesop safe] go (n : Nat) := n",
    ],
)
def test_a_definition_is_refused_where_a_clause_a_rule_or_an_option_could_run_it(lean, candidate):
    assert "as code" in lean.check(TASK, candidate).reasons[0]
