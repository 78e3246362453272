import math
import random
import resource
import signal
import subprocess
import sys
from pathlib import Path

import anyio
import duckdb
import pytest
from runs import PATIENCE, ask, count

from refold.events import store
from refold.events.errors import RefoldError
from refold.events.log import open_log
from refold.events.reader import open_reader
from refold.events.repair import Candidate, EpisodeInterrupted, RoundCommitted
from refold.events.runs import ModelReplied, RunStarted

STARTED = RunStarted("repair", "test")

# Prints each event's number once its append has returned.
APPENDER = """
import os, sys, anyio, itertools, pathlib
from refold.events.concurrency import task_group
from refold.events.errors import RefoldError
from refold.events.log import open_log
from refold.events.repair import EpisodeInterrupted
from refold.events.runs import RunStarted

async def main():
    async with open_log(pathlib.Path(sys.argv[1])) as log:
        run = await log.start_run(RunStarted("repair", "test"))
        numbers = itertools.count()
        async def append():
            while True:
                number = next(numbers)
                await run.append(str(number), EpisodeInterrupted(run.store(os.urandom(2000).hex())))
                print(number, flush=True)
        async with task_group() as group:
            for _ in range(16):
                group.start_soon(append)
try:
    anyio.run(main)
except RefoldError as error:
    sys.exit(str(error))
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "it's [a] log.duckdb"


async def test_appends_from_many_tasks_are_all_kept_in_one_order(path):
    async with open_log(path) as log, anyio.create_task_group() as group:
        run = await log.start_run(STARTED)

        async def append(episode):
            for n in range(20):
                await run.append(episode, EpisodeInterrupted(str(n)))

        for episode in range(30):
            group.start_soon(append, f"e{episode}")
    assert ask(path, "SELECT list(seq ORDER BY seq) FROM events") == [(list(range(1, 602)),)]
    with open_reader(path) as reader:
        reasons = [at.event.reason for at in reader.events("r1", EpisodeInterrupted, episodes=["e7"])]
    assert reasons == [str(n) for n in range(20)]
    assert [entry.name for entry in path.parent.iterdir()] == [path.name]


async def test_a_text_is_stored_once_across_runs(path):
    for _ in range(2):
        async with open_log(path) as log:
            names = {log.store("∀ n, n = n\r\n\0"), log.store("∀ n, n = n\r\n\0")}
            await log.start_run(STARTED)
    assert ask(path, "FROM texts") == [(names.pop(), "∀ n, n = n\r\n\0")]
    assert ask(path, "SELECT run FROM runs ORDER BY run") == [("r1",), ("r2",)]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (EpisodeInterrupted("\ud800"), "not UTF-8"),
        (RoundCommitted(1, (Candidate(1, {"v": 0, "i": 1, "c": math.nan}),), 1), "not finite"),
    ],
)
async def test_an_event_that_cannot_be_stored_takes_nothing_else_with_it(path, bad, cause):
    async with open_log(path) as log:
        run = await log.start_run(STARTED)
        run.post("e", EpisodeInterrupted("before"))
        with pytest.raises(RefoldError, match=cause):
            await run.append("e", EpisodeInterrupted("with it"), bad)
        await run.append("e", EpisodeInterrupted("after"))
    assert ask(path, "SELECT seq, body->>'reason' FROM events WHERE seq > 1") == [(2, "before"), (3, "after")]


async def test_what_was_posted_is_written_even_when_the_writer_is_cancelled(path):
    with anyio.CancelScope() as scope:
        async with open_log(path) as log:
            (await log.start_run(STARTED)).post("e", EpisodeInterrupted("posted"))
            scope.cancel()
            await anyio.sleep_forever()
    assert count(path, "events") == 2


@pytest.mark.parametrize("durable", [False, True])
async def test_a_commit_that_raises_is_reconciled_and_never_doubled(path, monkeypatch, durable):
    write = store.Store._write

    def fail_once(self, batch):
        monkeypatch.setattr(store.Store, "_write", write)
        if durable:
            write(self, batch)
        raise duckdb.IOException("No space left on device")

    async with open_log(path) as log:
        run = await log.start_run(STARTED)
        monkeypatch.setattr(store.Store, "_write", fail_once)
        await run.append("e", EpisodeInterrupted("first"))
        assert "No space left" in log.trouble
        await run.append("e", EpisodeInterrupted("second"))
    assert ask(path, "SELECT seq FROM events ORDER BY seq") == [(1,), (2,), (3,)]


def assert_all_kept(path, printed):
    acknowledged = {line for line in printed.splitlines(keepends=True) if line.endswith("\n")}
    kept = ask(path, "SELECT episode || chr(10) FROM events JOIN texts ON id = (body->>'reason')")
    assert acknowledged
    assert acknowledged <= {episode for (episode,) in kept}
    assert ask(path, "SELECT max(seq) = count(*) FROM events") == [(True,)]


@pytest.mark.parametrize("after", [1, 300, 4500])
def test_no_acknowledged_event_is_lost_to_a_kill(path, after):
    with subprocess.Popen(
        [sys.executable, "-c", APPENDER, path], stdout=subprocess.PIPE, text=True
    ) as writer:
        printed = "".join(writer.stdout.readline() for _ in range(after))
        writer.kill()
        printed += writer.stdout.read()
    assert_all_kept(path, printed)


def test_no_acknowledged_event_is_lost_when_files_cannot_grow(path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, 3_000_000))

    command = [sys.executable, "-c", APPENDER, path]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_files, timeout=PATIENCE)
    assert "cannot write the log" in done.stderr
    assert "Traceback" not in done.stderr
    assert_all_kept(path, done.stdout)


async def test_a_second_writer_is_told_so(path):
    async with open_log(path) as log:
        with pytest.raises(RefoldError, match="another refold is writing"):
            async with open_log(path):
                pass
        await log.start_run(STARTED)
    assert count(path, "runs") == 1


@pytest.mark.parametrize("kind", ["text", "empty", "csv", "database", "folder"])
async def test_a_file_that_is_not_a_log_is_refused_and_left_alone(tmp_path, kind):
    path = tmp_path / ("theirs.csv" if kind == "csv" else "theirs.duckdb")
    if kind == "database":
        duckdb.connect(path).execute("CREATE TABLE events AS SELECT 1").close()
    elif kind == "folder":
        path.mkdir()
    else:
        path.write_text("" if kind == "empty" else "a,b\n1,2\n")
    before = path.is_file() and path.read_bytes()
    with pytest.raises(RefoldError, match="not a refold log"):
        async with open_log(path):
            pass
    with pytest.raises(RefoldError, match="not a refold log"), open_reader(path):
        pass
    assert (path.is_file() and path.read_bytes()) == before
    assert list(tmp_path.iterdir()) == [path]


async def test_a_newer_format_is_refused(path):
    async with open_log(path):
        pass
    duckdb.connect(path).execute("UPDATE refold_format SET version = 99").close()
    with pytest.raises(RefoldError, match=r"format 99.*Upgrade"), open_reader(path):
        pass


async def test_a_log_may_be_a_link_or_have_a_name_that_duckdb_reserves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("link").symlink_to(":memory:")
    Path("loop").symlink_to("loop")
    for name in ("link", ":memory:"):
        async with open_log(Path(name)) as log:
            await log.start_run(STARTED)
    assert count(Path("link"), "runs") == 2
    with pytest.raises(RefoldError, match="not a refold log"):
        async with open_log(Path("loop")):
            pass


async def test_a_log_of_long_texts_is_written_and_read_within_the_memory_limit(path, monkeypatch):
    monkeypatch.setattr(store, "CACHE_BYTES", 32 * 1024**2)  # far less than 2,048 of these texts
    async with open_log(path) as log:
        names = [log.store(f"{n} " + "theorem " * 3000) for n in range(2100)]
        await log.start_run(STARTED, [(None, EpisodeInterrupted(name)) for name in names])
    async with open_log(path) as log:
        assert await log.read(lambda reader: sum(1 for _ in reader.each_text(names))) == 2100
        assert log.trouble is None


async def test_a_writer_does_not_keep_in_memory_what_it_has_written(path):
    rng, held = random.Random(0), "SELECT sum(memory_usage_bytes) AS bytes FROM duckdb_memory()"
    async with open_log(path, checkpoint_bytes=1024**2) as log:
        run = await log.start_run(STARTED)
        for _ in range(8):
            await run.append(None, *(EpisodeInterrupted(rng.randbytes(1000).hex()) for _ in range(1000)))
        (found,) = await log.read(lambda reader: reader.rows(held))
    assert found["bytes"] < 4 * 1024**2 < path.stat().st_size / 2


async def test_short_runs_add_no_blocks_to_a_long_log(path):
    async with open_log(path) as log:
        await log.start_run(STARTED, [(None, EpisodeInterrupted(log.store(str(n)))) for n in range(5000)])
    sizes = []
    for _ in range(8):
        async with open_log(path) as log:
            log.store(log.next_run)
            await log.start_run(STARTED)
        sizes.append(path.stat().st_size)
    assert max(sizes[4:]) <= max(sizes[:4])


async def test_a_reply_is_found_by_its_request_in_any_run(path):
    for answer in ("first", "second"):
        async with open_log(path) as log:
            text = log.store(answer)
            replies = [
                ModelReplied(key, "m", text, text, text, "end", 1, 2, None, 0.1, 1)
                for key in ("it's", answer)
            ]
            await log.start_run(STARTED, [("e", reply) for reply in replies])
    async with open_log(path) as log:
        assert (await log.reply_to("it's"))[1] == "first"
        assert await log.reply_to("second") == (replies[1], "second")
        assert await log.reply_to("third") is None


def test_a_log_in_a_non_latin_folder_is_used_under_an_ascii_locale(tmp_path):
    script = """
import anyio, pathlib, refold
from refold.events.log import open_log
from refold.events.runs import RunStarted

async def main(path):
    async with open_log(path) as log:
        await log.start_run(RunStarted("repair", "test"))
    print(refold.Log(path).sql("SELECT run FROM runs"))

anyio.run(main, pathlib.Path("log.duckdb"))
"""
    (tmp_path / "журнал").mkdir()
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path / "журнал", env=locale)
    assert printed == b"[{'run': 'r1'}]\n"
