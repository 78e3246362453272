"""Dafny 4 is not installable here. A stand-in prints what its source and test suite say that it prints."""

import pytest

from refold.events.checks import Limits, Stage, Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers.dafny.toolchain import find_toolchain
from refold.runtime.verifiers.pool import open_pool

TEXT = "ghost predicate P(n: int) { n > 0 }\nlemma L(n: int)\n  ensures P(n)\n{ /*😀*/ assert n > 1; }\n"
TASK = Task("t", "t", "dafny", TEXT, ("L",))
AT_L = "candidate.dfy(2,6): Error: "
SUMMARY = "\nDafny program verifier finished with 1 verified, "


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def install(output="", status=0, version="4.9.0+abc"):
        (tmp_path / "output").write_text(output)
        script = tmp_path / "dafny"
        script.write_text(
            f'#!/bin/sh\n[ "$1" = --version ] && echo {version} && exit\n'
            f'cd {tmp_path}; echo "$@" > arguments; env > environment; cat output; exit {status}'
        )
        script.chmod(0o755)
        monkeypatch.setenv("REFOLD_DAFNY", str(script))

    return install


async def check():
    async with open_pool(1) as pool:
        return await pool.check(TASK, TEXT, Limits(seconds=70))


async def test_success_with_the_options_of_dafny_4_and_no_credentials(stand_in, tmp_path):
    stand_in(f"candidate.dfy(1,16): Warning: The {{:verify false}} attribute\n{SUMMARY}0 errors\n")
    found = await check()
    assert (found.verdict, found.diagnostics) == ("solved", ())
    arguments = (tmp_path / "arguments").read_text().split()
    assert arguments[0] == "verify" and {"--allow-warnings", "--verification-time-limit=70"} <= {*arguments}
    assert "AWS_" not in (tmp_path / "environment").read_text()


async def test_errors_carry_their_clauses(stand_in):
    stand_in(
        "candidate.dfy(4,0): Error: a postcondition could not be proved on this return path\n"
        "candidate.dfy(3,11): Related location: this is the postcondition that could not be proved\n"
        f"candidate.dfy(4,9): Error: assertion might not hold\n{SUMMARY}2 errors\n",
        status=4,
    )
    found = await check()
    assert (found.verdict, found.stage, found.errors, found.open_goals) == ("failed", Stage.ERRORS, 2, 1)
    assert [(d.column, d.goals) for d in found.diagnostics] == [
        (0, ("ensures P(n)",)),
        (8, ("assert n > 1",)),
    ]


@pytest.mark.parametrize(
    ("output", "status", "verdict"),
    [
        (
            f"{AT_L}Verification of 'L' timed out after 7 seconds.{SUMMARY}0 errors, 1 time out",
            4,
            "timeout",
        ),
        (
            f"{AT_L}Verification out of resource (L){SUMMARY}0 errors, 1 out of resource",
            4,
            "timeout",
        ),
        (f"{SUMMARY}0 errors, 1 inconclusive", 0, "timeout"),
        (f"{SUMMARY}0 errors, 1 out of memory", 0, "timeout"),
        (f"{SUMMARY}0 errors, 1 solver exceptions", 0, "timeout"),
        (f"{SUMMARY}1 error", 0, "failed"),
        (f"{SUMMARY}0 errors", 4, "failed"),
        ("", 0, "failed"),
        ("Unhandled exception. System.Exception", 134, "failed"),
        (
            "candidate.dfy(4,2): Error: unresolved identifier: x\n"
            "1 resolution/type errors detected in candidate.dfy",
            2,
            "failed",
        ),
    ],
)
async def test_only_a_clean_finish_is_success(stand_in, output, status, verdict):
    stand_in(output, status)
    assert (await check()).verdict == verdict


async def test_a_broken_installation_is_not_a_failed_proof(stand_in):
    stand_in("CLI: Error: unknown option", status=1)
    with pytest.raises(RefoldError, match="cannot run: CLI"):
        await check()


async def test_set_up_faults_say_what_to_do(stand_in, monkeypatch, tmp_path):
    stand_in(version="3.13.1")
    with pytest.raises(RefoldError, match=r"Dafny 3\.13\.1 is not supported"):
        await find_toolchain()
    monkeypatch.setenv("REFOLD_DAFNY", str(tmp_path / "absent"))
    with pytest.raises(RefoldError, match=r"REFOLD_DAFNY is .* not a program"):
        await find_toolchain()
    monkeypatch.delenv("REFOLD_DAFNY")
    monkeypatch.setenv("PATH", str(tmp_path / "absent"))
    with pytest.raises(RefoldError, match="Dafny is not installed"):
        await find_toolchain()
