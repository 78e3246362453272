import json
import subprocess
import sys
import time
from functools import partial

import anyio
import dask
import psutil
import pytest
from clusters import SUPPORT, Cluster
from distributed import get_task_stream
from loopback import closed_port
from runs import PATIENCE, count, run_toy, until
from toy import ToyModel, toy_tasks

from refold import Log
from refold.events.base import digest
from refold.events.checks import Check, Limits, Task
from refold.events.concurrency import side_by_side
from refold.events.errors import RefoldError
from refold.runtime.interruption import Interrupted
from refold.runtime.runs.execution import Facilities
from refold.runtime.verifiers.cluster import link, members, open_cluster
from refold.runtime.verifiers.stopwatch import stopwatch

LIMITS = Limits()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(scheduler, monkeypatch):
    """Two workers. Those that a test leaves as they were serve the next."""
    monkeypatch.setattr(members, "POLL_SECONDS", 0.05)
    for wait in ("CONNECT_SECONDS", "ADMIT_SECONDS", "EMPTY_SECONDS"):
        monkeypatch.setattr(members, wait, PATIENCE)
    scheduler.clear(keep=[worker for worker in scheduler.workers[:2] if worker.poll() is None])
    scheduler.add_workers(2 - len(scheduler.workers), preload=["probe"])
    return scheduler


def probe(name, header=""):
    return Task(name, name, "probe", f"{header}theorem {name} ∀\nproof\n")


async def worker_of(checker, task, candidate="any"):
    pid, received = (await checker.check(task, candidate, LIMITS)).reasons
    assert received == digest(task.text, candidate)
    return int(pid)


async def test_a_workers_pool_sees_exactly_the_task_and_candidate_that_were_given(cluster):
    tasks = [probe(f"t{number % 11}") for number in range(40)]
    async with open_cluster(cluster.address) as checker:
        assert checker.capacity == 2
        pids = await side_by_side(lambda task: worker_of(checker, task, task.text + "𝔽 more"), tasks)
    assert set(pids) == {worker.pid for worker in cluster.workers}


async def test_checks_are_dask_tasks_and_their_time_leaves_out_the_queue(cluster):
    async def timed(number):
        with stopwatch() as watch:
            await worker_of(checker, probe("t"), f"slow {number}")
            return watch.began

    async with open_cluster(cluster.address) as checker:
        with get_task_stream(cluster.client) as stream:
            await checker.toolchain(probe("t"))
            asked = time.monotonic()
            began = await side_by_side(timed, range(20))
    assert sum(task["key"].startswith("check-") for task in stream.data) == 20
    assert max(began) - asked > 9 * 0.02  # some worker did nine slow checks first


async def test_tasks_of_one_file_keep_to_one_worker_until_it_is_overloaded(cluster):
    tasks = [probe(f"t{number}", "-- shared\n" * 300) for number in range(20)]
    async with open_cluster(cluster.address) as checker:
        assert len({await worker_of(checker, task) for task in tasks}) == 1
        assert len(set(await side_by_side(lambda task: worker_of(checker, task, "slow"), tasks))) == 2


async def test_a_workers_error_is_never_a_verdict(cluster):
    async with open_cluster(cluster.address) as checker:
        with pytest.raises(RefoldError, match=r"on worker tcp://127.0.0.1:\d+: the project is missing"):
            await worker_of(checker, probe("t"), "bad input")
        with pytest.raises(Interrupted, match="KeyError"):
            await worker_of(checker, probe("t"), "bug")
        await worker_of(checker, probe("t"))


TASKS = """theorem add_zero' (n : Nat) : n + 0 = n := by
  sorry

theorem swap (p q : Prop) (h : p ∧ q) : q ∧ p := by
  exact h
"""
DECISIONS = """
    SELECT task, controller, round, j, committed, v, i, p, e, h, n, r, c
    FROM candidates JOIN episodes USING (run, episode) ORDER BY ALL
"""


def test_a_run_on_the_cluster_commits_as_a_local_one_does_and_leaves_no_process(cluster, refold, tmp_path):
    for name, text in zip("AB", TASKS.split("\n\n"), strict=True):
        (tmp_path / f"{name}.lean").write_text(text)
    run = (
        "run",
        "A.lean",
        "B.lean",
        "--controller",
        "branchcredit",
        "--controller",
        "promoted",
        "--calls",
        4,
    )
    refold(*run, "--log", "local.duckdb", "--workers", 1)
    refold(*run, "--log", "remote.duckdb", "--cluster", cluster.address)
    local, remote = (Log(tmp_path / f"{at}.duckdb").sql(DECISIONS) for at in ("local", "remote"))
    assert remote == local
    assert any(row["v"] for row in local)
    anyio.run(until, lambda: not any(checkers_of(worker) for worker in cluster.workers))


def checkers_of(worker):
    """Its children, but for the shell that ends them if it is killed."""
    try:
        return [child for child in psutil.Process(worker.pid).children() if child.name() != "sh"]
    except psutil.NoSuchProcess:
        return []


async def test_a_worker_ends_the_checkers_of_a_coordinator_that_falls_silent(cluster, monkeypatch):
    monkeypatch.setattr(link, "LEASE_SECONDS", 1.0)
    monkeypatch.setattr(link.Link, "keep_lease", lambda _: anyio.sleep(0))
    async with open_cluster(cluster.address) as checker:
        with pytest.raises(link.NoVerdict, match="heard nothing"):
            (first, _) = await checker._members.present()
            await first.ask("check", probe("t"), LIMITS, Check, (0, 99, "hang"))
        await worker_of(checker, probe("t"))


async def test_a_worker_killed_while_lean_checks_costs_only_time(cluster):
    task = Task("t", "t", "lean", "theorem t : 2 + 2 = 4 := by\n  sorry\n", ("t",))
    async with open_cluster(cluster.address) as checker, anyio.create_task_group() as group:
        await checker.toolchain(task)

        async def kill_the_one_at_work():
            await until(lambda: any(map(checkers_of, cluster.workers)))
            worker = next(filter(checkers_of, cluster.workers))
            worker.kill()
            worker.wait()

        group.start_soon(kill_the_one_at_work)
        check = await checker.check(task, task.text.replace("sorry", "sleep 2000; decide"), LIMITS)
        await until(lambda: checker.capacity == 1)
    assert check.verdict == "solved"


async def test_checks_move_off_a_worker_that_dies_and_stop_when_none_is_left(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(members, "EMPTY_SECONDS", 0.2)
    async with open_cluster(cluster.address) as checker:
        candidates = ["slow"] * 10 + [f"die once {tmp_path / 'first'}"] + ["slow"] * 10
        pids = await side_by_side(partial(worker_of, checker, probe("t")), candidates)
        assert pids[10] != int((tmp_path / "first").read_text())
        with pytest.raises(Interrupted, match="no worker is left"):
            await worker_of(checker, probe("t"), f"die once {tmp_path / 'second'}")
        (newcomer,) = cluster.add_workers(preload=["probe"])
        monkeypatch.setattr(members, "EMPTY_SECONDS", 2 * PATIENCE)
        assert await worker_of(checker, probe("t")) == newcomer.pid


async def test_a_worker_with_another_toolchain_is_barred_in_a_run_and_refused_before_one(cluster):
    async with open_cluster(cluster.address) as checker:
        assert await checker.toolchain(probe("t")) == "toy 1"
        (odd,) = cluster.add_workers(preload=["probe"], TOY_TOOLCHAIN="toy 2")
        await until(lambda: checker.capacity == 3)
        pids = await side_by_side(lambda n: worker_of(checker, probe(f"t{n}"), "slow"), range(40))
        assert odd.pid not in pids
        assert checker.capacity == 2
    with pytest.raises(RefoldError, match=r"toolchains differ: .*'toy 1'.*'toy 2'"):
        async with open_cluster(cluster.address) as checker:
            await checker.toolchain(probe("t"))


async def test_a_newcomer_that_never_answers_does_not_keep_the_next_one_out(cluster, monkeypatch):
    admit, silent = members.Members._admit, []

    async def hang_on_the_first(self, address, *rest):
        silent.append(address)
        if address == silent[0]:
            await anyio.sleep_forever()
        return await admit(self, address, *rest)

    async with open_cluster(cluster.address) as checker:
        monkeypatch.setattr(members.Members, "_admit", hang_on_the_first)
        cluster.add_workers()
        await until(lambda: silent)
        cluster.add_workers()
        await until(lambda: checker.capacity == 3)


async def test_no_reply_is_bought_once_no_worker_is_left(cluster, tmp_path, monkeypatch):
    class Fatal(ToyModel):
        async def complete(self, request):
            if len(self.asked) == 7:
                cluster.clear()
                await until(lambda: not checker._members.links)
            return await super().complete(request)

    async with open_cluster(cluster.address) as checker:
        monkeypatch.setattr(members, "EMPTY_SECONDS", 0.5)
        options = {"toy": {"concurrency": 1}}
        log, facilities = tmp_path / "log.duckdb", Facilities(checker=checker)
        outcome = await run_toy(log, toy_tasks(30), Fatal(), facilities, options=options)
    assert (outcome.complete, outcome.reason) == (False, "no worker is left in the cluster")
    assert count(log, "calls") == 8


@pytest.mark.needs("ip")
def test_a_cut_link_loses_no_check_and_stops_the_run_if_it_is_the_coordinators(tmp_path):
    command = ["unshare", "--map-root-user", "--net", sys.executable, SUPPORT / "cut_links.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "before": ["far", "near"],
        "after": ["near"],
        "check": "the cluster's scheduler does not answer",
        "call": "the cluster's scheduler does not answer",
    }


async def test_a_cluster_with_no_worker_is_asked_for_one_and_then_refused(scheduler, monkeypatch):
    scheduler.clear()
    monkeypatch.setattr(members, "CONNECT_SECONDS", PATIENCE)
    with dask.config.set({"distributed.scheduler.no-workers-timeout": "1h"}):
        async with anyio.create_task_group() as group:
            group.start_soon(open_cluster(scheduler.address).__aenter__)
            await until(lambda: scheduler.client.sync(scheduler.client.scheduler.adaptive_target) == 1)
            group.cancel_scope.cancel()
    monkeypatch.setattr(members, "EMPTY_SECONDS", 0.1)
    with pytest.raises(RefoldError, match="has no worker"):
        async with open_cluster(scheduler.address):
            pass


@pytest.mark.parametrize("address", ["", "nonsense://127.0.0.1:{port}", "tcp://127.0.0.1:{port}"])
async def test_a_bad_address_is_a_clear_error(address, monkeypatch):
    monkeypatch.setattr(members, "CONNECT_SECONDS", 0.2)
    with closed_port() as port, pytest.raises(RefoldError, match="scheduler"):
        async with open_cluster(address.format(port=port)):
            pass


def test_without_dask_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(RefoldError, match=r"\[cluster\]"):
        open_cluster("tcp://127.0.0.1:9")
