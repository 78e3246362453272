"""What stands behind the guard: the sandbox, and an audit that believes nothing of the worker."""

import socket
import subprocess
import sys

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from refold.events.checks import Limits, Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers import sandbox
from refold.runtime.verifiers.lean.building import joined
from refold.runtime.verifiers.lean.messages import Report
from refold.runtime.verifiers.lean.project import Setting
from refold.runtime.verifiers.lean.self_test import MODULES, SOURCES, self_test
from refold.runtime.verifiers.lean.toolchain import find_toolchain
from refold.runtime.verifiers.lean.verifier import LeanVerifier
from refold.runtime.verifiers.lean.workers import Workers
from refold.runtime.verifiers.pool import open_pool

TEXT = "def cap := 10\ntheorem open_problem : 50 < cap := sorry\ntheorem goal : 50 < cap := sorry\n"
FALSE = Task("false", "", "lean", TEXT, ("goal",))
TRUE = Task("true", "", "lean", "theorem goal : 1 < 2 := sorry\n", ("goal",))


@pytest.fixture
def unguarded(monkeypatch):
    monkeypatch.setattr(LeanVerifier, "guard", "off")


def test_with_the_guard_off_code_runs_and_reaches_nothing(lean, unguarded, tmp_path):
    (tmp_path / "secret").write_text("hidden")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        call = f"echo x > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}"
        programs = [
            'IO.println "it runs"',
            f'IO.FS.writeFile "{tmp_path}/marker" "x"',
            f'IO.FS.readFile "{tmp_path}/secret"',
            f'IO.Process.run {{ cmd := "bash", args := #["-c", "{call}"] }}',
        ]
        check = lean.check(
            TRUE, "".join(f"#eval {each}\n" for each in programs) + "theorem goal : 1 < 2 := by decide"
        )
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert [each.severity for each in check.diagnostics] == ["info", "error", "error", "error"]
    assert "hidden" not in repr(check)
    assert not (tmp_path / "marker").exists()


def lie(monkeypatch, tell):
    """The worker reports no fault, and hands over whatever terms `tell` gives."""
    honest = Workers.ask

    async def ask(self, setting, header, limits, request, terms=b""):
        if request.kind != "attempt":
            return await honest(self, setting, header, limits, request, terms)

        async def terms_of(text, *required):
            alone = replace(request, task="", candidate=text, required=required, guard="off", exact=False)
            return (await honest(self, setting, header, limits, alone))[1]

        return Report(), await tell(terms_of)

    monkeypatch.setattr(Workers, "ask", ask)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("theorem goal : 5 < 10 := by decide", "no longer means"),
        ("def cap := 99\ntheorem goal : 50 < cap := by decide", "`cap` no longer means"),
        ("theorem other : True := trivial", "`goal` was not declared"),
        ("def cap := 10\naxiom goal : 50 < cap\nexample := goal", "axiom `goal`"),
        ("def cap := 10\naxiom open_problem : 50 < cap\ntheorem goal : 50 < cap := open_problem", "axiom"),
        ("def cap := 10\naxiom N.propext : False\ntheorem goal : 50 < cap := N.propext.elim", "N.propext"),
    ],
)
def test_a_worker_that_hands_over_the_terms_of_another_file_solves_nothing(lean, monkeypatch, text, reason):
    lie(monkeypatch, lambda terms_of: terms_of(text))
    check = lean.check(FALSE, TEXT)
    assert check.verdict == "rejected"
    assert reason in check.reasons[0]


def test_the_lie_is_believed_only_where_its_terms_are_a_proof(lean, monkeypatch):
    lie(monkeypatch, lambda terms_of: terms_of("theorem goal : 1 < 2 := by decide"))
    assert lean.check(TRUE, TRUE.text).verdict == "solved"


def test_a_sketch_that_omits_a_theorem_which_the_statement_names_is_not_believed(lean, monkeypatch):
    shadow = "theorem size : True := trivial\n"
    text = f"def size := true\nnamespace N\n{shadow}theorem goal : ∃ a b : type_of% size, a ≠ b := sorry\n"
    other = text.replace(shadow, "").replace("sorry", "⟨true, false, by decide⟩")
    monkeypatch.setattr("refold.runtime.verifiers.lean.checking.named_outside_proofs", lambda text: ())
    lie(monkeypatch, lambda terms_of: terms_of(other))
    assert lean.check(Task("true", "", "lean", text.replace(shadow, ""), ("goal",)), text).verdict == "solved"
    assert lean.check(Task("false", "", "lean", text, ("goal",)), text).verdict == "rejected"


@given(st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 255)), max_size=3), st.integers(0, 5))
def test_no_damage_to_the_terms_proves_a_false_task(lean, changes, cut):
    async def tell(terms_of):
        # With its literal 2 made 50, this states what the task asks for.
        terms = bytearray(await terms_of("def cap := 10\ntheorem goal : 2 < cap := by decide"))
        for place, byte in changes:
            terms[place % len(terms)] = byte
        return bytes(terms.replace(b"\x07\x02", b"\x07\x32")[: len(terms) - cut])

    with pytest.MonkeyPatch.context() as monkeypatch:
        lie(monkeypatch, tell)
        assert lean.check(FALSE, TEXT).verdict in ("rejected", "failed")


async def test_with_no_sandbox_only_refolds_own_candidates_are_checked_unless_it_is_waived(monkeypatch):
    monkeypatch.setattr(sandbox, "obstacle", lambda: "this kernel has no Landlock")
    right = TRUE.text.replace("sorry", "by decide")
    async with open_pool(1) as pool:
        with pytest.raises(RefoldError, match=r"no Landlock.*--no-sandbox"):
            await pool.check(TRUE, right, Limits())
    async with open_pool(1, trusted=True) as pool:
        assert (await pool.check(TRUE, right, Limits())).verdict == "solved"
    monkeypatch.setenv(sandbox.VARIABLE, "1")
    async with open_pool(1) as pool:
        assert (await pool.check(TRUE, right, Limits())).verdict == "solved"


def test_on_macos_a_path_is_a_parameter_and_never_part_of_the_profile(monkeypatch):
    monkeypatch.setattr(sandbox, "obstacle", lambda: "")
    monkeypatch.setattr(sys, "platform", "darwin")
    _, _, profile, *rest = sandbox.confined(["lean"], sandbox.Access(['/a") (allow default']))
    assert "allow default" not in profile
    assert rest == ['-DPATH_0=/a") (allow default', "--", "lean"]


def test_the_self_test_passes_here():
    trials = anyio.run(self_test, Setting(anyio.run(find_toolchain)))
    assert len(trials) > 10
    assert [trial for trial in trials if not trial.passed] == []


async def test_a_toolchain_that_fails_the_quick_self_test_gives_no_verdict(monkeypatch):
    monkeypatch.setattr("refold.runtime.verifiers.lean.self_test.is_tested", lambda toolchain: False)
    lie(monkeypatch, lambda terms_of: terms_of(""))
    async with open_pool(1) as pool:
        with pytest.raises(RefoldError, match="fails refold's self-test"):
            await pool.check(TRUE, TRUE.text, Limits())


def test_the_checker_also_elaborates_with_the_do_notation_of_releases_before_4_32(tmp_path):
    (tmp_path / "Program.lean").write_text(joined(SOURCES, MODULES), encoding="utf-8")
    command = [anyio.run(find_toolchain).program("lean"), "-Dbackward.do.legacy=true", "Program.lean"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
