from refold.analysis.status import status
from refold.events.reader import open_reader
from refold.runtime.importing.run import import_file


async def test_an_import_with_no_count_of_calls_is_not_shown_as_free(tmp_path):
    (tmp_path / "outcomes.csv").write_text("family,task,model,seed,controller,solved\nf,t,m,1,a,1\n")
    await import_file(tmp_path / "outcomes.csv", tmp_path / "log.duckdb")
    with open_reader(tmp_path / "log.duckdb") as reader:
        found = status(reader)
    assert (found.solved, found.calls_charged, found.arms[0].charged) == (1, None, None)
