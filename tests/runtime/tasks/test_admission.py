import pytest
from runs import ask

from refold import aio
from refold.events.checks import Task
from refold.events.errors import RefoldError

TEXTS = {
    "native": "theorem t : 2 + 2 = 4 := by native_decide\n",
    "assumed": "axiom magic : False\ntheorem t : 1 = 2 := magic.elim\n",
    "unimported": "import Nowhere\ntheorem t : 1 = 1 := sorry\n",
}


async def test_a_run_with_no_task_left_names_each_cause_and_what_a_file_rests_on(tmp_path):
    tasks = [Task(name, name, "lean", text) for name, text in TEXTS.items()]
    with pytest.raises(RefoldError, match="no task could be admitted") as raised:
        await aio.run(tasks, log=tmp_path / "log")
    causes = dict(line.strip().split(": ", 1) for line in str(raised.value).splitlines()[1:])
    assert causes["native"].startswith("it already verifies, but") and "native" in causes["native"]
    assert causes["assumed"].startswith("it already verifies, but") and "magic" in causes["assumed"]
    assert "Nowhere" in causes["unimported"]
    assert ask(tmp_path / "log", "SELECT complete FROM runs") == [(False,)]
