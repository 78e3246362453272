"""One writer and its readers, in one process and in several."""

import subprocess
import sys
import threading

import anyio
import pytest
from runs import ask, count

from refold.events import store
from refold.events.database import wal_of
from refold.events.errors import RefoldError
from refold.events.live import LiveFolder
from refold.events.log import open_log
from refold.events.reader import open_reader
from refold.events.repair import EpisodeInterrupted
from refold.events.runs import RunStarted

STARTED = RunStarted("repair", "test")

# Each opens the log, and then counts its texts for each line that it is sent.
COUNTING = """
    print(flush=True)
    for _ in sys.stdin:
        print(connection.execute("SELECT count(DISTINCT text) FROM texts").fetchall()[0][0], flush=True)
"""
OURS = f"""
import pathlib, sys
from refold.events.reader import open_reader
with open_reader(pathlib.Path(sys.argv[1])) as reader:
    connection = reader.connection{COUNTING}"""
STOCK = f"""
import duckdb, sys
with duckdb.connect(sys.argv[1], read_only=True) as connection:{COUNTING}"""


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "CHECKPOINT_BYTES", 0)
    monkeypatch.setattr(store, "READER_PATIENCE_SECONDS", 0)
    return tmp_path / "it's [a] log.duckdb"


def start(script, path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, "-c", script, path], **pipes)
    assert process.stdout.readline() == "\n"
    return process


async def add_run(log, texts):
    names = [log.store(f"{log.next_run} {n}") for n in range(texts)]
    await log.start_run(STARTED, [(None, EpisodeInterrupted(name)) for name in names])


async def test_a_reader_holds_up_no_writer_keeps_its_view_and_leaves_one_file(path):
    async with open_log(path) as log:
        await add_run(log, 100)
    with start(OURS, path) as reader:
        for _ in range(3):
            async with open_log(path) as log:
                await add_run(log, 3000)
        assert count(path, "texts") == 9100
        assert reader.communicate("\n")[0] == "100\n"
    assert list(path.parent.iterdir()) == [path]
    assert count(path, "texts") == 9100


async def test_a_reader_in_the_writers_own_process_holds_it_up_no_more(path):
    async with open_log(path) as log:
        await add_run(log, 1)
    with open_reader(path) as before:
        async with open_log(path) as log:
            await add_run(log, 1)
            with open_reader(path) as during:
                assert (before.live, len(before.runs())) == (False, 1)
                assert (during.live, len(during.runs())) == (True, 2)
    assert list(path.parent.iterdir()) == [path]


async def test_the_stock_client_reads_during_a_run_and_cannot_write(path):
    async with open_log(path) as log:
        await add_run(log, 100)
        assert count(path, "texts") == 100  # closing the file here must not drop the writer's lock
        opening = [sys.executable, "-c", "import duckdb, sys; duckdb.connect(sys.argv[1])", path]
        assert b"Could not set lock" in subprocess.run(opening, capture_output=True).stderr
        client = start(STOCK, path)
        for _ in range(3):
            await add_run(log, 3000)
    assert client.communicate("\n")[0] == "100\n"
    assert wal_of(path).exists()
    assert count(path, "texts") == 9100
    assert list(path.parent.iterdir()) == [path]


async def test_a_stock_client_of_the_live_views_follows_the_run_and_holds_up_nothing(path):
    async with open_log(path) as log:
        await add_run(log, 1)
        client = start(STOCK, LiveFolder(path).views)
        client.stdin.write("\n")
        client.stdin.flush()
        assert client.stdout.readline() == "1\n"
        await add_run(log, 2)
    assert list(path.parent.iterdir()) == [path]
    assert client.communicate("\n")[0] == "3\n"


async def test_a_stock_client_that_came_first_is_named(path, monkeypatch):
    monkeypatch.setattr(store, "CLIENT_PATIENCE_SECONDS", 0)
    async with open_log(path):
        pass
    with start(STOCK, path), pytest.raises(RefoldError, match="another program has the log open"):
        async with open_log(path):
            pass
    assert list(path.parent.iterdir()) == [path]


async def test_readers_see_a_whole_prefix_between_checkpoints(path):
    seen, stop = [], threading.Event()

    def read():
        while not stop.wait(0.03):
            seen.extend(ask(path, "SELECT count(*), max(seq), (SELECT count(*) FROM texts) FROM events"))

    async with open_log(path) as log, anyio.create_task_group() as group:
        run = await log.start_run(STARTED)
        group.start_soon(anyio.to_thread.run_sync, read)
        while len({rows for rows, _, _ in seen}) < 10:
            await run.append("e", EpisodeInterrupted(run.store(str(anyio.current_time()))))
        stop.set()
    assert all(rows == last == texts + 1 for rows, last, texts in seen)
