import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback import Loopback, Say
from runs import ask

import refold
from refold.events.checks import Check, Diagnostic, Stage, Task
from refold.events.errors import RefoldError
from refold.runtime.episodes.prompts import Sizes
from refold.runtime.episodes.prompts.templates import TemplatePrompter
from refold.runtime.experiments.file import read_model_options, stated_experiment
from refold.runtime.experiments.starting import start_of
from refold.runtime.models.base import Attempt, Brief, Reply
from refold.runtime.models.replies.continuation import continuation

STATEMENT = "/-- Adding zero changes nothing. -/\ntheorem t (n : Nat) : 0 + n = n := by"
TASK = Task(
    "t", "f", "lean", f"open Nat\n\n{STATEMENT}\n  sorry\n\ntheorem below : True := trivial\n", ("t",)
)
FAILED = Check("failed", Stage.ERRORS, (), (Diagnostic("error", 5, 2, "rfl does not close it"),), 1)
FIRST = Brief(TASK, "local", Attempt(None, 0, 0, "", FAILED), (), 17, 0, 1)


def prompter(template, task=TASK):
    settings = stated_experiment([task], {"template": template}).settings
    return TemplatePrompter(task, FAILED, Sizes(60_000, 8_000), settings.template)


@pytest.mark.parametrize(
    ("name", "ending", "corrects"),
    [
        ("deepseek-prover", "\n  sorry\n```", False),
        ("deepseek-prover-completion", "\n", False),
        ("goedel-prover", " sorry\n```", True),
        ("kimina-prover", "\n```", True),
    ],
)
def test_each_shipped_template_has_its_provers_shape(name, ending, corrects):
    start = TASK.text.index("sorry")
    retry = Brief(TASK, "local", Attempt("a", start, start + 5, "rfl", FAILED), (), 17, 0, 3)
    first, later = (next(prompter(name).prompts(brief)) for brief in (FIRST, retry))
    assert f"```lean4\nopen Nat\n\n{STATEMENT}{ending}" in first.text
    assert "below" not in first.text
    assert later.text[: later.stable] == first.text
    assert ("by\n  rfl\n```" in later.text, "does not close it" in later.text) == (corrects, corrects)


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Reply("  omega\n```\nThat is the proof."), f"{STATEMENT}\n  omega"),
        (Reply("  induction n\n  · rfl\n\n  · omega\n"), f"{STATEMENT}\n  induction n\n  · rfl\n\n  · omega"),
        (Reply("  omega\n\ntheorem more : 1 =", "length"), f"{STATEMENT}\n  omega"),
        (Reply("  have h : 0 + n", "length"), None),
        (Reply("Here it is:\n```lean4\ntheorem t : p := by simp\n```"), "theorem t : p := by simp"),
        (Reply(""), None),
    ],
)
def test_a_reply_continues_the_proof_unless_it_starts_anew(reply, code):
    assert prompter("deepseek-prover-completion").code(FIRST, reply) == code


@given(
    st.lists(st.sampled_from(["```", "lean", "\n", "  simp", "theorem a", "}", "end", " "])).map("".join),
    st.booleans(),
)
def test_a_continuation_is_always_the_start_of_the_reply_and_holds_no_fence(reply, is_cut):
    for language in ("lean", "dafny", "other"):
        proof = continuation(reply, language, is_cut=is_cut) or ""
        assert reply.startswith(proof)
        assert "```" not in proof


def test_of_several_targets_the_first_that_still_fails_is_asked_for():
    task = Task("t", "f", "lean", "theorem a : p := sorry\n\ntheorem b : q := sorry\n", ("a", "b"))
    left = Check("failed", Stage.ERRORS, (), (Diagnostic("error", 4, 0, "no"),), 1)
    brief = Brief(task, "local", Attempt("x", 17, 22, "by\n  simp", left), (), 17, 0, 3)
    assert next(prompter({"prompt": "{{ statement }}"}, task).prompts(brief)).text == "theorem b : q := by"


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("p.txt", "Prove {statement}", r"p.txt: .*never shows the task"),
        ("p.txt", "{{ file }}\n{{ statment }}", "no variable 'statment'"),
        ("p.txt", "{{ file }}\n{% if %}", "line 2"),
        ("p.toml", 'prompt = "{{ file }}"\napi = "raw"', r"p.toml: .*api"),
        ("goedel", None, "no such template.*goedel-prover"),
    ],
)
def test_a_bad_template_is_refused_before_the_run(tmp_path, file, text, message):
    if text:
        (tmp_path / file).write_text(text)
    with pytest.raises(RefoldError, match=message):
        prompter(tmp_path / file)


def test_an_options_file_gives_a_model_its_template_and_a_route_with_no_completion_is_refused(tmp_path):
    (tmp_path / "o.toml").write_text(
        '[options."anthropic/a"]\ntemplate = "deepseek-prover-completion"\n'
        '[options."openai/b"]\nconcurrency = 2'
    )
    options = read_model_options(tmp_path / "o.toml")
    with pytest.raises(RefoldError, match="anthropic/a has no raw completion"):
        start_of(stated_experiment([TASK], {"models": list(options), "options": options}))


def test_a_template_cannot_reach_python():
    with pytest.raises(RefoldError, match="could not be filled in"):
        next(prompter({"prompt": "{{ file.__class__.__mro__ }}"}).prompts(FIRST))


async def test_each_model_of_a_run_has_its_own_template_and_reasoning(tmp_path, monkeypatch):
    (tmp_path / "t.lean").write_text(TASK.text)
    (tmp_path / "mine.md").write_bytes("\ufeffProve {{ name }}: {{ informal }}\r\n{{ file }}".encode())
    (tmp_path / "e.toml").write_text(
        'tasks = "t.lean"\nmodels = ["openai/raw", "openai/chat"]\ncontrollers = "sampling"\ncalls = 2\n'
        'template = "mine.md"\nsampling = { temperature = 0.5, extra = { Top-K = 4 } }\n'
        '[options."openai/raw"]\ntemplate = "deepseek-prover-completion"\n'
        '[options."openai/chat"]\nsampling = { reasoning_effort = "high" }\n'
    )
    with Loopback(
        lambda asked: Say("  omega\n" if asked.model == "raw" else "```lean\nby simp\n```")
    ) as server:
        server.patch(monkeypatch)
        await refold.aio.run(tmp_path / "e.toml", log=tmp_path / "log.duckdb")
    chat, raw = (next(asked for asked in server.asked if asked.model == name) for name in ("chat", "raw"))
    assert chat.prompt.startswith("Prove t: Adding zero changes nothing.\nopen Nat")
    assert (chat.body["reasoning_effort"], chat.body["max_tokens"], chat.body["Top-K"]) == ("high", 32_000, 4)
    assert (raw.path, raw.body["stop"], raw.body["temperature"]) == ("/v1/completions", ["```"], 0.5)
    assert ask(tmp_path / "log.duckdb", "SELECT rate FROM pass_at_k WHERE k = 1") == [(1.0,), (1.0,)]
