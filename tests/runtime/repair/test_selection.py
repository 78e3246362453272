import subprocess
from pathlib import Path

import pytest

from refold import RefoldError
from refold.runtime.repair.selection import Scope

FILES = {
    "lakefile.toml": 'name = "p"\n',
    "P/A.lean": "namespace N\ntheorem a : True := trivial\n",
    "P/B.lean": "import P.A\n",
    "P/C é.lean": "import P.B\n",
    "P/D.lean": "theorem d : True := trivial\n",
}


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("P").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)
    for command in ("init -q", "add .", "-c user.name=n -c user.email=n@example.com commit -qm first"):
        subprocess.run(["git", *command.split()], check=True)


async def selected(**given):
    _, tasks = await Scope([Path()], **given).select(None, only_lean=False)
    return [task.family for task in tasks]


async def test_changed_since_takes_what_changed_what_is_new_and_what_imports_either():
    assert await selected(since="HEAD") == []
    Path("P/B.lean").write_text("import P.A\n-- edited\n")
    Path("P/New.lean").write_text("")
    assert await selected(since="HEAD") == ["P/B.lean", "P/C é.lean", "P/New.lean"]


async def test_a_new_toolchain_changes_every_file():
    Path("lean-toolchain").write_text("leanprover/lean4:v4.33.0\n")
    assert len(await selected(since="HEAD")) == 4


@pytest.mark.parametrize("revision", ["nowhere", "--output=x", ""])
async def test_what_is_no_revision_is_refused(revision):
    with pytest.raises(RefoldError, match="--changed-since"):
        await selected(since=revision)


async def test_only_takes_the_files_that_declare_a_name():
    assert await selected(only="a") == await selected(only=["N.a"]) == ["P/A.lean"]
    with pytest.raises(RefoldError, match="--only gone: none of the files"):
        await selected(only=["d", "gone"])
