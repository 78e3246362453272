"""A log of each past format opens whole. These files are never written again."""

import gzip
from pathlib import Path

import pytest
from toy import ToyModel, register

import refold
from refold.events.reader import open_reader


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
