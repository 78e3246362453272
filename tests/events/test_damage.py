"""Logs as crashes, careless copies and bad disks leave them."""

import random
import shutil

import duckdb
import pytest
from runs import ask, count

import refold
from refold.events.database import wal_of
from refold.events.errors import RefoldError
from refold.events.log import open_log
from refold.events.repair import EpisodeInterrupted
from refold.events.runs import RunStarted

STARTED = RunStarted("repair", "test")


async def add_run(path, events=3, crashed_copy=None):
    """`crashed_copy` gets the two files as a crash at the end of the run would leave them."""
    async with open_log(path) as log:
        names = [log.store(f"{path} {log.next_run} {n}") for n in range(events - 1)]
        await log.start_run(STARTED, [(None, EpisodeInterrupted(name)) for name in names])
        if crashed_copy:
            shutil.copy(path, crashed_copy)
            shutil.copy(wal_of(path), wal_of(crashed_copy))


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


async def assert_refused_and_left_alone(path, message):
    before = files(path.parent)
    with pytest.raises(RefoldError, match=message):
        refold.Log(path).sql("SELECT max(body), max(text) FROM events, texts")
    with pytest.raises(RefoldError, match=message):
        await add_run(path)
    assert files(path.parent) == before


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.duckdb"


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "copy.duckdb"


@pytest.mark.parametrize("later_runs", [0, 1])
async def test_the_wal_of_an_earlier_copy_doubles_nothing(log, copy, later_runs):
    await add_run(log)
    await add_run(log, crashed_copy=copy)
    for _ in range(later_runs):
        await add_run(log)
    whole = ask(log, "FROM events")
    wal_of(copy).rename(wal_of(log))
    assert ask(log, "FROM events") == whole
    await add_run(log)
    assert ask(log, "FROM events")[:-3] == whole
    assert ask(log, "SELECT count(*) = count(DISTINCT id) FROM texts") == [(True,)]
    assert not wal_of(log).exists()


@pytest.mark.parametrize("events", [2, 3, 9])
async def test_the_wal_of_another_log_is_refused(log, copy, tmp_path, events):
    await add_run(log)
    await add_run(tmp_path / "other.duckdb", events, crashed_copy=copy)
    wal_of(copy).rename(wal_of(log))
    await assert_refused_and_left_alone(log, "log.duckdb.wal belongs to another copy")


async def test_the_wal_of_a_later_copy_is_refused(log, copy, tmp_path):
    await add_run(log)
    later = tmp_path / "later.duckdb"
    shutil.copy(log, later)
    await add_run(later)
    await add_run(later, crashed_copy=copy)
    wal_of(copy).rename(wal_of(log))
    await assert_refused_and_left_alone(log, "log.duckdb.wal belongs to another copy")


@pytest.mark.parametrize("earlier_runs", [0, 1])
async def test_a_crashed_log_without_its_wal_is_refused_until_it_has_one(log, copy, tmp_path, earlier_runs):
    for _ in range(earlier_runs):
        await add_run(log)
    await add_run(log, crashed_copy=copy)
    kept = wal_of(copy).rename(tmp_path / "kept")
    await assert_refused_and_left_alone(copy, "copy.duckdb.wal, which is missing")
    kept.rename(wal_of(copy))
    assert count(copy, "runs") == earlier_runs + 1
    wal_of(copy).write_bytes(b"")
    assert count(copy, "runs") == earlier_runs
    await add_run(copy)
    assert count(copy, "runs") == earlier_runs + 1


async def test_a_crashed_log_that_the_stock_client_checkpointed_needs_no_wal(log, copy):
    await add_run(log, crashed_copy=copy)
    duckdb.connect(copy).execute("CHECKPOINT").close()
    assert not wal_of(copy).exists()
    assert count(copy, "events") == 3


async def test_a_commit_that_a_crash_cut_short_is_left_out(log, copy):
    await add_run(log)
    await add_run(log, crashed_copy=copy)
    wal_of(copy).write_bytes(wal_of(copy).read_bytes()[:-40])
    assert count(copy, "events") == 3
    await add_run(copy)
    assert count(copy, "events") == 6


async def test_a_damaged_wal_is_named(log, copy):
    await add_run(log, crashed_copy=copy)
    wal_of(copy).write_bytes(wal_of(copy).read_bytes().replace(b"RunStarted", b"RunStartled"[:10]))
    await assert_refused_and_left_alone(copy, "copy.duckdb.wal is damaged")


async def test_a_log_that_was_cut_short_is_named(log):
    await add_run(log)
    log.write_bytes(log.read_bytes()[:100_000])
    await assert_refused_and_left_alone(log, "cut short")


async def test_a_damaged_block_is_named_and_never_gives_a_wrong_row(log):
    await add_run(log, 50)
    query = "SELECT max(body), max(text), count(*) FROM events, texts"
    whole, right, draw, named = log.read_bytes(), refold.Log(log).sql(query), random.Random(0), 0
    for start in [4096, 8192, *range(3 * 4096, len(whole), 256 * 1024)]:
        at = start + draw.randrange(4000)
        log.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        try:
            assert refold.Log(log).sql(query) == right
        except RefoldError as error:
            assert str(error).startswith(f"{log}: a block of the log is damaged")
            named += 1
    assert named >= 4
