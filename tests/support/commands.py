"""The `refold` fixture without a process of its own, for tests of what a command prints or writes."""

import json
from dataclasses import dataclass

import pytest

from refold.cli.main import main


@dataclass
class Printed:
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)


@pytest.fixture(name="refold")
def refold_in_process(refold, tmp_path, capsys):
    """A module that imports this gets it as `refold`. A call that gives `env` still starts a process."""

    def run(*arguments, status=0, env=None):
        if env is not None:
            return refold(*arguments, status=status, env=env)
        capsys.readouterr()
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(tmp_path)
            found = main(list(map(str, arguments)))
        printed = Printed(*capsys.readouterr())
        assert found == status, printed
        return printed

    return run
