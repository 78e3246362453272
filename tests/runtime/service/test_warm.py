import asyncio
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import anyio
import psutil
import pytest

import refold

TASK = refold.Task("t", "t", "lean", "theorem t (n : Nat) : n < n + 1 := sorry\n")
RIGHT, WRONG = (TASK.text.replace("sorry", proof) for proof in ("by omega", "rfl"))

FORKING = """
import multiprocessing, os, sys, psutil, refold

def verdict(n):
    task = refold.Task("t", "t", "lean", f"theorem t : {n} % 2 = 0 := sorry")
    return refold.check(task, task.text.replace("sorry", "by decide"), workers=1)[0].verdict

def workers():
    return {each.pid for each in psutil.Process().children() if each.name() != "sh"}

assert verdict(0) == "solved"
before = workers()
with multiprocessing.get_context("fork").Pool(1) as loaders:
    assert loaders.map(verdict, [1, 2]) == ["failed", "solved"]
if not (child := os.fork()):
    sys.exit(verdict(4) != "solved")  # through every exit handler
assert os.waitpid(child, 0)[1] == 0
assert verdict(6) == "solved"
assert workers() == before
print(*before)
"""


def children():
    return {each.pid for each in psutil.Process().children() if each.name() != "sh"}


def test_threads_and_event_loops_share_workers_until_the_pool_closes():
    others = children()
    with refold.Pool(1) as pool:
        assert refold.check(TASK, RIGHT, pool=pool)[0].verdict == "solved"
        workers = children() - others
        with ThreadPoolExecutor(4) as threads:
            found = threads.map(
                lambda text: refold.check(TASK, text, pool=pool)[0].verdict, [RIGHT, WRONG] * 4
            )
        assert list(found) == ["solved", "failed"] * 4
        for _ in range(2):
            assert asyncio.run(refold.aio.check(TASK, RIGHT, pool=pool))[0].verdict == "solved"
        assert children() - others == workers != set()
        assert pickle.loads(pickle.dumps(pool)).workers == 1
    assert children() <= others
    with pytest.raises(refold.RefoldError, match="the pool is closed"):
        refold.check(TASK, RIGHT, pool=pool)


async def test_cancelling_a_call_frees_its_worker():
    hanging, limits = TASK.text.replace("sorry", "by sleep 1000000"), refold.Limits(seconds=2000)
    async with refold.Pool(1) as pool:
        await refold.aio.check(TASK, RIGHT, pool=pool, limits=limits)
        with anyio.move_on_after(0.3) as scope:
            await refold.aio.check(TASK, hanging, pool=pool, limits=limits)
        assert scope.cancelled_caught
        with anyio.fail_after(300):
            assert (await refold.aio.check(TASK, RIGHT, pool=pool, limits=limits))[0].verdict == "solved"


def test_forked_loaders_get_their_own_workers_and_leave_the_parents_alone(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", FORKING], cwd=tmp_path, capture_output=True, text=True, timeout=300
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout and not any(psutil.pid_exists(int(pid)) for pid in done.stdout.split())


def test_a_bad_number_of_workers_is_refused_each_time():
    for _ in range(2):
        with pytest.raises(refold.RefoldError, match="--workers"):
            refold.check(TASK, RIGHT, workers=0)
