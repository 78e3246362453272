import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from refold.runtime.models.extraction import extract_code
from refold.runtime.prompts.messages import fenced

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
    "`",
]
junk = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@given(junk)
def test_any_text_gives_code_or_nothing(text):
    code = extract_code(text, "lean", ["t"])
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
    ],
)
def test_a_reply_of_the_greatest_size_takes_no_time_to_speak_of(unit):
    started = time.process_time()
    extract_code(unit * (300_000 // len(unit)), "lean", ["t"])
    assert time.process_time() - started < 20  # anything quadratic would take minutes
