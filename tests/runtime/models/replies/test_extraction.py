import time
from difflib import unified_diff

import pytest
from hypothesis import given
from hypothesis import strategies as st

from refold.runtime.episodes.prompts.messages import fenced
from refold.runtime.models.replies.extraction import extract_code
from refold.runtime.models.replies.patches import patched

PROOF = "theorem t (n : Nat) : n + 0 = n := by\n  simp"
DRAFT = "theorem t (n : Nat) : n + 0 = n := by\n  omega"
STUB = "theorem t (n : Nat) : n + 0 = n := by\n  sorry"
INDENTED = PROOF.replace("\n", "\n   ")


@pytest.mark.parametrize(
    "reply",
    [
        f"```lean\n{PROOF}\n```",
        f"Here it is:\r\n\r\n```Lean4\r\n{PROOF.replace(chr(10), chr(13) + chr(10))}\r\n```\r\nDone.",
        f"```\n{PROOF}\n```",
        f"~~~lean\n{PROOF}\n~~~",
        f"`````{{.lean}}\n{PROOF}\n`````",
        f"``` Lean 4\n{PROOF}\n```",
        f"Here it is: ```lean\n{PROOF}```",
        f"```lean {PROOF}```",
        f"```{PROOF}\n```",
        f"```lean\n{PROOF}\n",
        f"1. The proof:\n   ```lean\n   {INDENTED}\n   ```\n2. Done.",
        f"I use ``` to fence the code, as you asked:\n```lean\n{PROOF}\n```",
        f"A first try:\n```lean\n{DRAFT}\n```\nBetter:\n```lean\n{PROOF}\n```",
        f"```lean\n{DRAFT}\n```lean\n{PROOF}\n```",
        f"```lean\n{PROOF}\n```\nIt replaces\n```lean\n{STUB}\n```",
        f"```lean\n{PROOF}\n```\nThe key step is\n```lean\nsimp\n```\nRun\n```sh\nlake build\n```",
        f"```lean\n{PROOF}\n```\nIt prints\n```text\ntheorem t : fine\n```\n```lean\n```",
        f"<think>\n```lean\n{DRAFT}\n</think>\n```lean\n{PROOF}\n```",
        f"<think>hm</think>```lean\n{PROOF}\n```",
        f"So I try\n```lean\n{DRAFT}\n```\nno.\n</think>\n\n{PROOF}",
        f"```lean\n{PROOF}\n```\n<think>\nOr\n```lean\n{DRAFT}\n```",
        f"[THINK]```lean\n{DRAFT}\n```[/THINK]{PROOF}",
        f"I need no <think> tag here.\n```lean\n{PROOF}\n```",
        f"```lean\n{PROOF}\n\nThis closes the goal, as required.",
        f"```lean\n...\n\n{PROOF}\n\n...\n```",
        f"<|channel|>analysis<|message|>```lean\n{DRAFT}\n```<|end|><|channel|>final<|message|>{PROOF}",
        f"<analysis>\nthe step fails\n</analysis>\n<answer>\n{PROOF}\n</answer>",
        f"{PROOF}\n\n`simp` closes the goal.",
        PROOF,
        f"Sure! Here is the proof.\n\n{PROOF}\n\nThis works because `simp` knows it.",
        f"**Answer**\n<code>{PROOF}</code>",
    ],
)
def test_the_answer_is_found(reply):
    assert extract_code(reply, "lean") == PROOF
    assert extract_code(reply, "lean", ["Space.t"]) == PROOF


@pytest.mark.parametrize(
    "reply",
    [
        "",
        " \n",
        "I cannot help with that.",
        "Sorry, no.\n\nTry again later!",
        "```lean\n```",
        f"<think>{PROOF}",
    ],
)
def test_a_reply_with_no_answer_gives_nothing(reply):
    assert extract_code(reply, "lean") is None


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("by omega", "by omega"),
        ("`by omega`", "by omega"),
        ("```by omega```", "by omega"),
        ("Use `by omega` here.", "by omega"),
        ("Nat.add_zero n", "Nat.add_zero n"),
        ("  intro n\n  simp\n", "intro n\nsimp"),
    ],
)
def test_a_bare_proof_is_an_answer(reply, code):
    assert extract_code(reply, "lean") == code


@pytest.mark.parametrize(
    "code",
    [
        f"/-- For example:\n```lean\n#eval 1\n```\nThe end. -/\n{PROOF}",
        f'def tag := "</think> and ``` too"\n{PROOF}',
        "theorem t (x : BitVec 8) :\n    ~~~ ~~~x = x := by\n  simp",
    ],
)
def test_what_looks_like_markup_inside_the_code_is_kept(code):
    assert extract_code(f"```lean\n{code}\n```\nDone.", "lean") == code


def test_an_answer_spread_over_blocks_is_put_together():
    a, b = "lemma {:induction n} A(n: nat)\n{\n}", "method B() {\n}"
    blocks = ["lemma A(n: nat) { /* draft */ }", a, b, "method Main() { B(); }"]
    reply = "\nThen:\n".join(fenced(block, "dafny") for block in blocks)
    assert extract_code(reply, "dafny", ["M.A", "M.B"]) == f"{a}\n\n{b}"


FILE = f"def two := 2\n\n{DRAFT}\n\ntheorem u : 1 = 1 := by\n  omega\n"
LEMMA, USES = "theorem step (n : Nat) : n + 0 = n := rfl", PROOF.replace("simp", "exact step n")


def blocks(*codes):
    return "\nAnd:\n".join(fenced(code, "lean") for code in codes)


def repair(reply, file=FILE):
    return extract_code(reply, "lean", ["t"], parent=file, broken=file)


@pytest.mark.parametrize(
    "quotation", [DRAFT, f"{DRAFT} -- fails", STUB, FILE, "def two := 2", PROOF.partition(" :=")[0]]
)
@pytest.mark.parametrize("answer", [PROOF, "simp", f"-- no sorry is left\n{PROOF}"])
def test_a_quotation_of_the_broken_file_is_not_the_answer(quotation, answer):
    assert repair(blocks(quotation, answer)) == repair(blocks(answer, quotation)) == answer


def test_a_proof_with_its_last_step_taken_off_is_no_quotation():
    assert repair(blocks(PROOF, "no goals"), f"{PROOF}\n  omega\n") == PROOF


def test_a_statement_is_an_answer_where_nothing_is_being_repaired():
    assert extract_code(blocks(STUB, "n + 0"), "lean", ["t"]) == STUB


def test_the_new_lemmas_that_an_answer_uses_come_with_it():
    deeper, unused = "theorem base : True := trivial", "theorem idle : False := by simp"
    lemma = LEMMA.replace("rfl", "by have := base; rfl")
    assert repair(blocks(deeper, LEMMA, lemma, unused, USES)) == f"{deeper}\n\n{lemma}\n\n{USES}"
    both = f"{LEMMA}\n\n{USES}"
    assert repair(blocks(USES, LEMMA)) == repair(f"A lemma.\n{LEMMA}\nSo we get:\n{USES}") == both
    assert repair(blocks(lemma, both)) == both
    assert repair(blocks(LEMMA.removesuffix(" := rfl"), USES)) == USES  # one that the library has


@pytest.mark.parametrize(
    "reply",
    [
        "```diff\n--- a/T.lean\n+++ b/T.lean\n@@ -4 +4 @@\n-  omega\n+  simp\n```",
        "```lean\n@@ -90,7 +90,1 @@ t\n theorem t (n : Nat) : n + 0 = n := by\n-  omega\n+  simp\n```",
        "```diff\ntheorem t (n : Nat) : n + 0 = n := by\n-  omega\n+  simp\n\n```",
        "Change it:\n--- T.lean\n+++ T.lean\n@@ -3,2 +3,2 @@\n-  omega\n+  simp\nThat is all.",
        "```diff\n@@ -4 @@\n-  omega\n+  rfl\n```\nOr rather:\n```diff\n-  rfl\n+  simp\n```",
    ],
)
def test_a_diff_is_applied_to_the_parent(reply):
    assert repair(reply, FILE.replace("\n", "\r\n")) == FILE.replace(DRAFT, PROOF).strip()


def test_a_diff_that_does_not_apply_gives_its_new_side():
    assert repair("```diff\n theorem t (n : Nat) : n + 0 = n := by\n-  rfl\n+  simp\n```") == PROOF


@given(*[st.lists(st.sampled_from(["a", "  b", "- c", "+ d"]), min_size=1, max_size=8)] * 2)
def test_a_diff_with_all_its_context_gives_the_new_file(old, new):
    diff = "\n".join(unified_diff(old, new, lineterm="", n=8))
    assert old == new or patched("\n".join(old), diff) == "\n".join(new)


PIECES = [
    "```",
    "````",
    "~~~",
    "lean",
    "\n",
    "\n",
    " ",
    "<think>",
    "</think>",
    "/-",
    "-/",
    "theorem t",
    "It is",
    "@@ -1",
    "+",
    "-",
    "diff",
    "`",
]
junk = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@given(junk)
def test_any_text_gives_code_or_nothing(text):
    code = repair(text)
    assert code is None or code.strip()


@given(junk.filter(lambda text: "</think>" not in text), junk.filter(lambda text: "think>" not in text))
def test_fenced_code_comes_back_whole_after_any_thoughts(thoughts, inside):
    code = f"theorem t := by\n{inside}\n  done".replace("\r", "")
    assert extract_code(f"<think>{thoughts}</think>\nSo:\n{fenced(code, 'lean')}\nDone.", "lean") == code


@pytest.mark.parametrize(
    "unit",
    [
        "`",
        "```\n",
        "```lean\nx\n",
        "```\n/-\n",
        "<think>",
        "\n<think>a</think>",
        " ",
        "\n",
        "private ",
        "@[",
        "A",
        "@@ -1\n-  omega\n+  omega\n",
        "```lean\ntheorem a := a\n```\n",
    ],
)
def test_a_reply_of_the_greatest_size_takes_no_time_to_speak_of(unit):
    started = time.process_time()
    repair(unit * (300_000 // len(unit)))
    assert time.process_time() - started < 20  # anything quadratic would take minutes


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("  simp\n```", "simp"),
        ("  intro h\n  exact h```\n\nthat is all", "intro h\nexact h"),
        ("Here is the proof.\n```\nby simp", "by simp"),
        ("here it is:\n```\nby simp", "by simp"),
    ],
)
def test_a_lone_fence_after_code_closes_it_and_one_after_prose_opens_a_block(reply, code):
    assert extract_code(reply, "lean") == code
