import shutil
import signal
import time
from functools import partial
from pathlib import Path

import anyio
import duckdb
import psutil
import pytest
from commands import refold_in_process  # noqa: F401
from msgspec.structs import replace
from runs import PATIENCE, finish, run_toy, start_toy
from toy import toy_tasks

from refold.events.errors import RefoldError
from refold.events.queries import run_query
from refold.events.reader import open_reader


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    path = tmp_path_factory.mktemp("sql") / "refold.duckdb"
    anyio.run(lambda: run_toy(path, [replace(toy_tasks(1)[0], id="=HYPERLINK(1)")], name="first"))
    anyio.run(run_toy, path, toy_tasks(2))
    return path


@pytest.fixture
def log(two_runs, tmp_path):
    return Path(shutil.copy(two_runs, tmp_path))


def test_json_is_a_list_of_row_objects_over_every_run_or_one(log, refold):
    query = "SELECT run, count(*) AS n, 1.5 AS n, any_value(body->'seed') AS seed FROM events"
    query += " WHERE kind = 'EpisodeStarted' GROUP BY run ORDER BY run;"
    rows = [{"run": "r1", "n": 1, "n_": 1.5, "seed": 17}, {"run": "r2", "n": 2, "n_": 1.5, "seed": 17}]
    assert refold("sql", query, "--json").json == rows
    assert refold("sql", query, "--json", "--run", "first").json == rows[:1]


def test_output_is_utf8_in_any_locale(log, refold):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert refold("sql", "SELECT chr(8866) AS goal", "--json", env=ascii_only).json == [{"goal": "⊢"}]


def test_csv_and_parquet_are_written_and_no_cell_is_a_formula(log, tmp_path, refold):
    query = "SELECT task, seed FROM episodes WHERE run = 'r1'"
    assert refold("sql", query, "--csv").stdout == "task,seed\n'=HYPERLINK(1),17\n"
    refold("sql", query, "--out", "rows.parquet")
    assert duckdb.read_parquet(str(tmp_path / "rows.parquet")).fetchall() == [("=HYPERLINK(1)", 17)]
    assert "never overwritten" in refold("sql", query, "--csv", "--out", log, status=2).stderr


def test_no_query_changes_the_log_or_any_file(log, tmp_path):
    before = log.read_bytes()
    overwrite = f"COPY (SELECT 1) TO '{log}' (FORMAT csv)"
    for query in [
        "DELETE FROM log.stored_events",
        "COMMIT; DELETE FROM log.stored_events",
        "SELECT 1; DETACH log",
        overwrite,
        f"EXPLAIN ANALYZE {overwrite}",
        f"WITH x AS ({overwrite}) SELECT 1",
        f"FROM query($$WITH x AS ({overwrite}) SELECT 1$$)",
        f"FROM enable_logging(storage = 'file', storage_path = '{tmp_path}/out')",
        "SELEC 1",
        "FROM no_such_view",
        "",
    ]:
        with open_reader(log) as reader, pytest.raises(RefoldError, match="SQL: "):
            run_query(reader, query)
    assert log.read_bytes() == before
    assert list(tmp_path.iterdir()) == [log]


def test_every_view_can_be_read_by_the_stock_client(log):
    with duckdb.connect(log, read_only=True) as stock:
        views = [name for (name,) in stock.execute("SHOW TABLES").fetchall()]
        rows = {view: stock.execute(f"FROM {view}").fetchall() for view in views}
    assert all(
        rows[view] for view in ("events", "runs", "episodes", "calls", "checks", "candidates", "commitments")
    )


def test_ctrl_c_ends_a_long_query_which_may_start_with_a_comment(log):
    endless = "-- for ever\nSELECT sum(hash(range)) FROM range(1_000_000_000_000)"
    as_at_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with start_toy(log.parent, "sql", endless, preexec_fn=as_at_a_terminal) as process:
        try:
            while process.poll() is None and psutil.Process(process.pid).cpu_times().user < 2:
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            process.wait(PATIENCE)
            finish(process, 1)
        finally:
            process.kill()
