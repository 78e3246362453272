"""Dafny 4's command line, and its server's side of real conversations."""

import json
from pathlib import Path
from types import SimpleNamespace

import anyio
import pytest
from anyio.streams.buffered import BufferedByteReceiveStream
from dafny_recordings import CASES, RELEASES, RecordedVerifier, backend, case, rows
from msgspec.structs import replace

from refold.events.checks import Limits, Task
from refold.events.errors import RefoldError
from refold.runtime.verifiers.dafny.attribution import attributed
from refold.runtime.verifiers.dafny.backends.base import Request, Unexpected
from refold.runtime.verifiers.dafny.program import Program
from refold.runtime.verifiers.dafny.verdicts import conclude
from refold.runtime.verifiers.dafny.workspace import open_workspace

DAFNY = backend("4.11.0")


def request(purpose="verify", text="", path=None, options=(), **settings):
    workspace = open_workspace(Task("t", "t", "dafny", text, path=path and str(path), options=options))
    return Request(purpose, workspace, text, Program(text), Limits(seconds=3), **settings)


def arguments(*given, **settings):
    return DAFNY.arguments(request(*given, **settings), Path("/copy"))


def test_a_lone_file_is_run_as_the_recordings_were():
    assert sorted(arguments("verify")) == sorted(
        """verify --allow-warnings --show-snippets=false --error-limit=20 --cores=1 --solver-path=/dafny/z3
        --verification-time-limit=3 --log-format=json;LogFileName=log.json
        --print=print.txt candidate.dfy""".split()
    )
    assert sorted(arguments("code")) == sorted(
        """resolve --allow-warnings --show-snippets=false --print-mode=NoGhostOrIncludes --rprint=print.txt
        candidate.dfy""".split()
    )


def test_a_file_of_a_project_is_filtered_unless_the_whole_is_asked_for():
    file = CASES / "projects" / "library" / "a.dfy"
    given = arguments(path=file)
    assert given[:2] == ["verify", "dfyconfig.toml"] and f"--library=/copy{file.parent}/lib/util.dfy" in given
    [position] = [each.removeprefix("--filter-position=") for each in given if "filter" in each]
    assert f"/copy{file}".endswith(position) and position.endswith("/library/a.dfy")
    assert not [each for each in arguments(path=file, whole_project=True) if "filter" in each]
    assert DAFNY.server(request(path=file)) is None


def test_a_users_options_take_the_place_of_ours_and_reach_every_run():
    options = (
        "--function-syntax 3",
        "--verification-time-limit:9",
        "--allow-warnings",
        "--isolate-assertions",
    )
    for given in (
        arguments(options=options),
        arguments("code", options=options),
        DAFNY.server(request(options=options)),
    ):
        assert {"--function-syntax=3", "--isolate-assertions"} <= {*given} and "resolve" not in given
        assert [each for each in given if "time-limit" in each] == ["--verification-time-limit=9"]
        assert given.count("--allow-warnings") == ("server" not in given)


@pytest.mark.parametrize("option", ["--no-verify", "--filter-symbol=X", "/proc:X", "other.dfy"])
def test_an_option_that_would_hide_a_failure_is_refused(option):
    with pytest.raises(RefoldError, match="--dafny-option"):
        request(options=(option,))


async def test_a_warning_is_no_fault_where_the_user_allows_warnings():
    _, text, candidate = case("adds-warning")
    task = Task("t", "t", "dafny", text, options=("--allow-warnings",))
    assert (await RecordedVerifier("4.11.0").confirm(task, candidate, Limits())).verdict == "solved"


class RecordedServer:
    """Says what the real one said, as soon as the client has said what the recorded client did."""

    def __init__(self, release):
        self.script = [each for row in rows("server", release) for each in row["messages"]]
        self._say, heard = anyio.create_memory_object_stream(10_000)
        self.input, self.output = SimpleNamespace(send=self._hear), BufferedByteReceiveStream(heard)

    async def _hear(self, data):
        said = json.loads(data.partition(b"\r\n\r\n")[2].replace(b"/folder", b"/@DIR@"))
        expected = self.script.pop(0)
        assert expected["from"] == "client" and said == {"jsonrpc": "2.0", **expected["message"]}
        while self.script and self.script[0]["from"] == "server":
            body = json.dumps(self.script.pop(0)["message"]).replace("@DIR@", "folder").encode()
            await self._say.send(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))


@pytest.mark.parametrize("release", RELEASES)
async def test_the_server_is_asked_as_it_was_and_fails_a_candidate_as_the_command_does(release):
    server = RecordedServer(release)
    conversation = DAFNY.converse(server)
    failed = set()
    for number, row in enumerate(rows("server", release)[1:], 1):
        settings, task, text = case(row["case"])
        asking = conversation.verify(request(text=text), Path(f"/folder/c{number}.dfy"))
        if row["case"].startswith("crash"):
            with pytest.raises(Unexpected):
                await asking
            await server.input.send(
                b"\r\n\r\n" + json.dumps({"jsonrpc": "2.0", **server.script[0]["message"]}).encode()
            )
            continue
        report = await asking
        assert report.provisional
        if report.problems and row["case"].startswith("output"):
            failed.add(row["case"])
            program = Program(text)
            warm = conclude(program, attributed(program, report), (), program.members)
            given = Task("t", "t", "dafny", task, tuple(settings["required"]))
            cold = await RecordedVerifier(release).confirm(given, text, Limits())
            if release == "4.9.0":  # its server and its command point at different parts of one error
                warm, cold = (
                    replace(at, diagnostics=[each.goals for each in at.diagnostics]) for at in (warm, cold)
                )
            assert warm == cold, row["case"]
    assert not server.script
    assert failed == {"output-syntax-error", "output-unknown-name", "output-time-out"}
