import pytest

from refold.events.checks import Check, Limits, Stage, Task
from refold.runtime.repair.lean_pruning import prune_lean
from refold.runtime.repair.pruning import Version, added_lines, old_lines, simplify
from refold.runtime.verifiers.pool import open_pool

SOLVED, FAILED = Check("solved", Stage.VERIFIED), Check("failed", Stage.ERRORS)


async def simplified(old, new, ways, needs, checks=50):
    async def check(text):
        return SOLVED if needs in text else FAILED

    return (await simplify(Task("t", "t", "dafny", old), Version(new, SOLVED), ways, check, checks)).text


async def test_lines_that_were_changed_for_no_reason_are_put_back():
    old = "a\r\n\tb  \n  decreases x + y\nc\n"
    new = "a\n  b\n  invariant needed\n  decreases y + x\nc\n"
    expected = "a\r\n\tb  \n  invariant needed\n  decreases x + y\nc\n"
    assert await simplified(old, new, old_lines, "needed") == expected


async def test_an_added_block_goes_whole_and_the_checks_are_bounded():
    new = "a\nif x {\n  spare;\n}\nneeded;\nextra;\nb\n"
    assert await simplified("a\nb\n", new, added_lines, "needed") == "a\nneeded;\nb\n"
    assert await simplified("a\nb\n", new, added_lines, "needed", checks=1) == new.replace("extra;\n", "")


AND = "theorem t (a b : Nat) (h : a < b) : a ≤ b ∧ True :="
LEAN = [
    # Each goal takes another alternative, and both stay.
    (
        f"{AND} by\n  constructor <;> sorry\n",
        f"{AND} by\n  constructor <;> first | fail | exact Nat.le_of_lt h | exact h | exact True.intro\n",
        f"{AND} by\n  constructor <;> first\n                  | exact Nat.le_of_lt h\n"
        "                  | exact True.intro\n",
    ),
    # A term stays a term.
    (
        f"{AND} ⟨sorry, trivial⟩\n",
        f"{AND} ⟨(by\n  first\n  | rfl\n    done\n  | exact Nat.le_of_lt h\n    done\n  | skip), trivial⟩\n",
        f"{AND} ⟨Nat.le_of_lt h, trivial⟩\n",
    ),
    # A proof that began far to the right comes back, and `simpa` loses the term that it never read.
    (
        f"{AND} ⟨Nat.le_of_lt h,{' ' * 20}sorry⟩\n",
        f"{AND} ⟨Nat.le_of_lt h,{' ' * 20}by\n{' ' * 95}simpa using this⟩\n",
        f"{AND} ⟨Nat.le_of_lt h,{' ' * 20}by simp⟩\n",
    ),
    # The task's own needless step stays, and so does the place of its comment.
    (
        f"{AND} by\n  have := h\n  refine ⟨?_, trivial⟩ -- split\n",
        f"{AND} by\n  have := h\n  refine ⟨?_, trivial⟩\n  skip\n  try omega -- split\n",
        f"{AND} by\n  have := h\n  refine ⟨?_, trivial⟩ -- split\n  omega\n",
    ),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
async def test_a_lean_proof_is_pruned_to_what_a_person_would_write(newline):
    async with open_pool(1) as pool:
        for texts in LEAN:
            old, found, expected = (text.replace("\n", newline) for text in texts)
            task = Task("t", "t", "lean", old, ("t",))

            async def check(text, task=task):
                return await pool.check(task, text, Limits())

            assert (await prune_lean(task, Version(found, await check(found)), check)).text == expected
