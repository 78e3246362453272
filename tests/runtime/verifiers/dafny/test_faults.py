"""A fault of Dafny, of Z3, of the machine or of the task is never put down to the candidate."""

from contextlib import suppress
from pathlib import Path

import anyio
import psutil
import pytest
from msgspec.structs import replace

from refold.events.checks import Limits, Task
from refold.events.errors import RefoldError
from refold.runtime.interruption import Interrupted
from refold.runtime.verifiers.dafny import doctor, processes, servers
from refold.runtime.verifiers.dafny.backends import backend_for
from refold.runtime.verifiers.dafny.backends.base import Request
from refold.runtime.verifiers.dafny.doctor import diagnose
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.runner import Runner
from refold.runtime.verifiers.dafny.toolchain import find_toolchain
from refold.runtime.verifiers.dafny.workspace import Workspace
from refold.runtime.verifiers.pool import open_pool

TEXT = "lemma L(n: nat) ensures n + 1 > 0 { }"
TASK = Task("t", "t", "dafny", TEXT, ("L",))
REQUEST = Request("verify", Workspace(Path("/t.dfy")), TEXT, Program(TEXT), Limits())


@pytest.fixture
def install(tmp_path, monkeypatch):
    """A release archive's layout, with a program that has a version and otherwise only misbehaves."""

    def write(otherwise="", version="4.11.0+abc"):
        for name, text in {
            "dafny": f'[ "$1" = --version ] && echo {version} && exit\n{otherwise}',
            "z3/bin/z3-4.12.1": "echo Z3 version 4.12.1 - 64 bit",
        }.items():
            (path := tmp_path / version / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"#!/bin/sh\n{text}\n")
            path.chmod(0o755)
        monkeypatch.setenv("REFOLD_DAFNY", str(tmp_path / version / "dafny"))

    return write


async def run(times=1):
    runner = Runner(backend_for(await find_toolchain()), 1)
    try:
        return [await runner.run(REQUEST, warm=True) for _ in range(times)][-1]
    finally:
        await runner.aclose()


async def test_doctor_names_the_z3_that_will_run_and_what_stays_open(install):
    install()
    dafny, z3, guards = await diagnose()
    assert "Dafny 4.11.0" in dafny[2] and z3[2].endswith("z3/bin/z3-4.12.1") and "6366" in guards[2]
    install(version="4.12.0")
    assert "unknown to refold" in (await diagnose())[2][2]


async def test_a_release_that_fails_the_quick_self_test_gives_no_verdict(install):
    install("exit 0")
    async with open_pool(1) as pool:
        with pytest.raises(RefoldError, match=r"Dafny 4\.11\.0 .* fails refold's self-test"):
            await pool.check(TASK, TEXT, Limits())


async def test_set_up_faults_say_what_to_do(install, monkeypatch, tmp_path):
    install(version="3.13.1")
    with pytest.raises(RefoldError, match=r"Dafny 3\.13\.1 is not supported"):
        await find_toolchain()
    monkeypatch.setenv("REFOLD_DAFNY", str(tmp_path / "absent"))
    with pytest.raises(RefoldError, match=r"REFOLD_DAFNY is .* not a program"):
        await find_toolchain()
    monkeypatch.delenv("REFOLD_DAFNY")
    monkeypatch.setenv("PATH", str(tmp_path / "absent"))
    with pytest.raises(RefoldError, match="Dafny is not installed"):
        await find_toolchain()


async def test_dafny_runs_confined_and_without_credentials(install, tmp_path):
    (tmp_path / "secret").write_text("a secret")
    reads = f"cd {tmp_path}; cat secret; wc -c /proc/$PPID/environ"
    install(f"echo DOTNET=$DOTNET_EnableDiagnostics$AWS_SECRET_ACCESS_KEY; {reads}; exit 1")
    with pytest.raises(
        RefoldError, match=r"cannot run: DOTNET=0 .*secret: Permission denied .*Permission denied"
    ):
        await run()


@pytest.mark.parametrize("ending", ["exit 1", "kill -INT $$"])
async def test_ctrl_c_says_so(install, ending):
    install(ending)
    with pytest.raises(Interrupted, match="Ctrl-C"):
        await run()


async def test_a_dafny_that_waits_for_ever_is_started_again(install, monkeypatch):
    monkeypatch.setattr(processes, "IDLE_SECONDS", 0.1)
    install("exec sleep 600")
    assert "killed in each of 3 runs" in (await run()).fault


@pytest.mark.parametrize(
    "server", ["exec sleep 600", r"printf 'Content-Length: 2\r\n\r\nno'; sleep 600", "exit 1"]
)
async def test_a_server_that_misbehaves_gives_way_to_the_command(install, monkeypatch, server):
    monkeypatch.setattr(processes, "IDLE_SECONDS", 0.1)
    install(f'if [ "$1" = server ]; then {server}; fi; exit 42')
    started = []

    async def start(*arguments):
        started.append(arguments)
        return await processes.start_dafny(*arguments)

    monkeypatch.setattr(servers, "start_dafny", start)
    assert (await run(times=6)).fault == "Dafny crashed on this file: it ended with status 42"
    assert len(started) == servers.MAX_FAILURES


@pytest.mark.needs("dafny")
async def test_a_server_that_has_grown_is_replaced(monkeypatch):
    monkeypatch.setattr(servers, "MAX_MEGABYTES", 1)
    monkeypatch.setattr(servers, "_WEIGHED_EVERY", 1)
    warm = servers.Servers(backend_for(await find_toolchain()), 1)
    before = psutil.Process().children()
    assert (await warm.verify(REQUEST, Limits())).provisional
    assert not [each for each in psutil.Process().children() if each not in before and "mono" in each.name()]


@pytest.mark.needs("dafny")
async def test_a_killed_z3_is_retried():
    runner = Runner(backend_for(await find_toolchain()), 1)
    killed = []

    async def kill_the_first_z3():
        while not killed:
            await anyio.sleep(0.005)
            for child in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    if child.name() == "z3" and "-in" in child.cmdline():
                        killed.append(child.kill())

    async with anyio.create_task_group() as group:
        group.start_soon(kill_the_first_z3)
        report = await runner.run(REQUEST)
        group.cancel_scope.cancel()
    assert killed and not report.findings and [outcome.result for outcome in report.outcomes] == ["correct"]


async def test_a_missing_include_is_the_tasks_error(tmp_path):
    task = Task("t", "t", "dafny", f'include "gone.dfy" {TEXT}', path=str(tmp_path / "t.dfy"))
    async with open_pool(1) as pool:
        assert f"includes {tmp_path}/gone.dfy" in (await pool.examine(task, Limits())).unrepairable
        with pytest.raises(RefoldError, match=r"gone\.dfy, which is no Dafny file"):
            await pool.check(task, task.text, Limits())


@pytest.mark.needs("dafny")
async def test_the_self_test_passes_and_would_notice_a_wrong_verdict(monkeypatch):
    cases = doctor.cases()
    kept = {name: cases[name] for name in ("added-variable", "multiset-count-call", "for-invariant")}
    mislabelled = replace(cases["assume-axiom"], solved=True)
    monkeypatch.setattr(doctor, "cases", lambda: kept | {"mislabelled": mislabelled})
    rows = {name: (passed, detail) for name, passed, detail in await doctor.self_test()}
    assert [name for name, (passed, _) in rows.items() if not passed] == ["mislabelled"]
    assert "changes code that runs" in rows["added-variable"][1]
    assert "known to omit" in rows["multiset-count-call"][1]
