"""A log of each past format opens whole. These files are never written again."""

import gzip
from pathlib import Path

import duckdb
import pytest
from runs import ask
from toy import ToyModel, register

import refold
from refold.events import database
from refold.events.log import open_log
from refold.events.reader import open_reader
from refold.events.runs import ModelReplied


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "old.duckdb"
    path.write_bytes(gzip.decompress((Path(__file__).parent / "cases/format-1.duckdb.gz").read_bytes()))
    return refold.Log(path)


def test_every_event_and_view_of_format_1_is_read(log):
    with open_reader(log.path) as reader:
        assert [run.started.job for run in reader.runs()] == ["repair", "fork", "import", "judge", "repair"]
        assert sum(1 for run in reader.runs() for _ in reader.events(run.id)) == 1211
    assert log.status("r1").solved == 26
    assert log.replay("branchcredit", run="r1", controllers=["branchcredit"]).changed_selections == 0
    assert log.replay("v,i,reward", run="r3").changed_selections == 1
    assert len(log.sql("FROM coverage")) == 3


def test_a_stopped_run_of_format_1_resumes_without_asking_again(log):
    model = register(ToyModel())
    assert refold.resume(log=log.path, caps=refold.Caps(calls=99), accept_changes=True).complete
    assert len(model.asked) == 12 - 5


def test_reading_leaves_format_1_as_it_is(log):
    before = log.path.read_bytes()
    log.status()
    assert log.path.read_bytes() == before
    assert list(log.path.parent.iterdir()) == [log.path]


async def test_a_writer_migrates_format_1_and_changes_no_row(log):
    def rows():
        return [ask(log.path, f"FROM {table} ORDER BY ALL") for table in database.TABLES]

    before = rows()
    paid = next(log.events(ModelReplied, run="r1")).event
    async with open_log(log.path) as writer:
        assert await writer.reply_to(paid.request) == (paid, log.texts([paid.reply])[paid.reply])
    assert rows() == before
    with duckdb.connect(log.path, read_only=True) as stock:
        assert stock.execute("SELECT version FROM refold_format").fetchall() == [(2,)]
        assert stock.execute("SELECT count(*) FROM coverage").fetchall() == [(3,)]


def test_a_format_1_log_that_crashed_in_its_first_run_is_said_to_lack_its_wal(tmp_path):
    duckdb.connect(tmp_path / "old.duckdb").execute(
        database.packaged_sql("refold.events", "formats/1.sql")
    ).close()
    with pytest.raises(refold.RefoldError, match=r"old.duckdb.wal, which is missing"):
        refold.Log(tmp_path / "old.duckdb").status()
