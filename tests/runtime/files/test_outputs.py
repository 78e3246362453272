import json

import pytest
from anyio import to_thread
from runs import run_toy
from toy import toy_tasks

from refold.cli.main import main
from refold.events.errors import RefoldError
from refold.runtime.files.outputs import Output


def write(path, kind, text):
    with Output(path, kind).writing() as partial:
        partial.write_text(text)


def test_only_the_same_kind_of_output_as_it_was_left_is_replaced(tmp_path):
    path = tmp_path / "tasks.jsonl"
    path.touch()
    write(path, "mined", "first")
    write(path, "mined", "second")
    with pytest.raises(RefoldError, match="it exists"):
        write(path, "held out", "third")
    assert path.read_text() == "second"
    path.write_text("edited")
    with pytest.raises(RefoldError, match="it exists"):
        write(path, "mined", "third")
    assert path.read_text() == "edited"


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    path = tmp_path / "answers.csv"
    with pytest.raises(RefoldError, match="it exists"), Output(path, "answers").writing() as partial:
        partial.write_text("ours")
        path.write_text("theirs")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["theirs"]


@pytest.mark.parametrize("out", ["mine.json", "log.db"])
async def test_no_command_replaces_an_input_or_the_log(tmp_path, monkeypatch, capsys, out):
    monkeypatch.chdir(tmp_path)
    await run_toy(tmp_path / "log.db", toy_tasks(2))
    (tmp_path / "mine.json").write_text(json.dumps({"problem": "Compute 1 + 1.", "samples": ["2"]}))
    before = (tmp_path / out).read_bytes()
    readers = ["sql FROM --csv", "export pairs", "report", "learn", "label", "certify", "judge mine.json"]
    for command in ["mine .", *(f"{reader} --log log.db" for reader in readers)]:
        assert await to_thread.run_sync(main, [*command.split(), "--out", out]) == 2
        assert capsys.readouterr().err.startswith(f"refold: {out}: ")
    assert (tmp_path / out).read_bytes() == before
