import math
import resource
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import anyio
import duckdb
import pytest
from runs import PATIENCE, ask, count, wait_for

from refold.events import mirror, store
from refold.events.errors import RefoldError
from refold.events.log import open_log
from refold.events.reader import open_reader
from refold.events.repair import Candidate, EpisodeInterrupted, RoundCommitted
from refold.events.runs import RunStarted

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


async def test_short_runs_share_the_blocks_of_a_small_log(path):
    for _ in range(8):
        async with open_log(path) as log:
            log.store(log.next_run)
            await log.start_run(STARTED)
    assert path.stat().st_size < 2 * 1024**2


async def test_a_text_is_stored_once_across_runs(path):
    for _ in range(2):
        async with open_log(path) as log:
            names = {log.store("∀ n, n = n\r\n\0"), log.store("∀ n, n = n\r\n\0")}
            await log.start_run(STARTED)
    assert ask(path, "FROM texts") == [(names.pop(), "∀ n, n = n\r\n\0")]
    assert ask(path, "SELECT run FROM runs ORDER BY run") == [("r1",), ("r2",)]


@pytest.mark.parametrize(
    ("bad", "error"),
    [
        (EpisodeInterrupted("\ud800"), UnicodeEncodeError),
        (RoundCommitted(1, (Candidate(1, {"v": 0, "i": 1, "c": math.nan}),), 1), RefoldError),
    ],
)
async def test_an_event_that_cannot_be_stored_takes_nothing_else_with_it(path, bad, error):
    async with open_log(path) as log:
        run = await log.start_run(STARTED)
        run.post("e", EpisodeInterrupted("before"))
        with pytest.raises(error):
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


async def test_no_export_outlives_the_log(path, monkeypatch):
    """A thread that is still inside DuckDB when Python exits aborts the process."""
    export, began, ended = store.Store.export, threading.Event(), threading.Event()

    def slowly(self):
        export(self)
        began.set()
        time.sleep(0.5)
        ended.set()

    monkeypatch.setattr(store.Store, "export", slowly)
    async with open_log(path):
        await anyio.to_thread.run_sync(began.wait)
    assert ended.is_set()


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


async def test_readers_see_a_whole_prefix_while_the_mirror_is_merged(path, monkeypatch):
    monkeypatch.setattr(mirror, "MERGE_AT", 3)
    monkeypatch.setattr("refold.events.log.MIRROR_SECONDS", 0.01)
    seen, stop = [], threading.Event()

    def read():
        while not stop.is_set():
            seen.extend(ask(path, "SELECT count(*), max(seq), (SELECT count(*) FROM texts) FROM events"))

    async with open_log(path) as log, anyio.create_task_group() as group:
        run = await log.start_run(STARTED)
        group.start_soon(anyio.to_thread.run_sync, read)
        for n in range(100_000):
            await run.append("e", EpisodeInterrupted(run.store(str(n))))
            if len({rows for rows, _, _ in seen}) >= 15:
                break
        stop.set()
        assert len(list(mirror.live_folder(path).glob("generation-*"))) <= 4
    assert all(rows == (last or 0) and texts == max(rows - 1, 0) for rows, last, texts in seen)


async def test_a_slow_reader_outlasts_the_run_without_stalling_it(path):
    async with open_log(path) as log:
        await log.start_run(STARTED)
        await anyio.to_thread.run_sync(wait_for, path, "runs")
        reading = open_reader(path)
        reader = await anyio.to_thread.run_sync(reading.__enter__)
    assert reader.live
    assert [run.id for run in reader.runs()] == ["r1"]
    reading.__exit__(None, None, None)
    assert not mirror.live_folder(path).exists()


async def test_a_log_that_was_cut_short_is_named_as_damaged_and_left_alone(path):
    async with open_log(path) as log:
        await log.start_run(STARTED, [(None, EpisodeInterrupted(log.store("a text")))])
    path.write_bytes(cut := path.read_bytes()[:-200_000])
    with pytest.raises(RefoldError, match="cut short"):
        ask(path, "FROM events, texts")
    with pytest.raises(RefoldError, match="cut short"):
        async with open_log(path) as log:
            await log.read(lambda reader: reader.rows("FROM events, texts"))
    assert path.read_bytes() == cut
    assert list(path.parent.iterdir()) == [path]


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


async def test_a_log_of_long_texts_is_mirrored_whole(path, monkeypatch):
    monkeypatch.setattr(store, "CACHE_BYTES", 32 * 1024**2)  # far less than 2,048 of these texts
    async with open_log(path) as log:
        texts = [log.store(f"{n} " + "theorem " * 3000) for n in range(2100)]
        await log.start_run(STARTED, [(None, EpisodeInterrupted(text)) for text in texts])
    async with open_log(path) as log:
        with anyio.fail_after(PATIENCE):
            while not log.trouble and not (mirror.live_folder(path) / "current").exists():
                await anyio.sleep(0.05)
        assert log.trouble is None
        assert await anyio.to_thread.run_sync(count, path, "texts") == 2100
