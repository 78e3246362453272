"""A confined program tries what a candidate's code might, on files and sockets of the test's own."""

import os
import socket
import subprocess
import sys

import pytest

from refold.events.checks import Limits
from refold.runtime.verifiers import sandbox
from refold.runtime.verifiers.process import run

PYTHON = os.path.realpath(sys.executable)


async def attempt(code, **paths):
    access = sandbox.Access([sys.base_prefix, *paths.get("read", ())], paths.get("write", ()))
    return await run([PYTHON, "-I", "-S", "-c", f"import os, socket\n{code}"], Limits(), access=access)


async def test_it_reads_what_it_is_given_and_writes_its_own_folder_which_then_goes(tmp_path):
    (tmp_path / "given").write_text("seen")
    code = (
        f"open('mine', 'w').write(open('{tmp_path}/given').read()); print(open('mine').read(), os.getcwd())"
    )
    seen, folder = (await attempt(code, read=[tmp_path])).output.split()
    assert seen == "seen"
    assert not os.path.exists(folder)  # noqa: PTH110


@pytest.mark.parametrize(
    "code",
    [
        "open(HERE + '/secret').read()",
        "open(HERE + '/given/new', 'w')",
        "open(HERE + '/given/file', 'a')",
        "os.remove(HERE + '/given/file')",
        "os.chmod(HERE + '/secret', 0o777)",
        "os.truncate(HERE + '/given/file', 0)",
        "open(f'/proc/{OTHER}/environ').read()",
        "os.kill(OTHER, 15)",
        "socket.create_connection(('127.0.0.1', PORT))",
        "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', PORT))",
    ],
)
async def test_all_else_is_refused(tmp_path, code):
    (tmp_path / "given").mkdir()
    for name in ("secret", "given/file"):
        (tmp_path / name).write_text("kept")
    with socket.create_server(("127.0.0.1", 0)) as listener, subprocess.Popen(["sleep", "60"]) as other:
        names = f"HERE, OTHER, PORT = {str(tmp_path)!r}, {other.pid}, {listener.getsockname()[1]}\n"
        finished = await attempt(names + code, read=[tmp_path / "given"])
        other.kill()
    assert "PermissionError" in finished.output
    assert (tmp_path / "given/file").read_text() == "kept"
