"""A language for cluster tests, loaded by the workers. A check says who did it and what they were sent."""

import math
import os
import signal
from pathlib import Path

import anyio
from toy import ToySyntax, ToyVerifier

from refold.events.base import digest
from refold.events.checks import Check, Stage
from refold.events.errors import RefoldError
from refold.runtime.verifiers.languages import LANGUAGES, Language


class ProbeVerifier(ToyVerifier):
    async def check(self, task, candidate, limits):
        if candidate == "bad input":
            raise RefoldError("the project is missing")
        if candidate == "bug":
            raise KeyError("bug")
        if candidate.startswith("die once ") and not (mark := Path(candidate[9:])).exists():
            mark.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        async with self.slots:
            await anyio.sleep({"slow": 0.02, "hang": math.inf}.get(candidate[:4], 0))
        return Check("solved", Stage.VERIFIED, (str(os.getpid()), digest(task.text, candidate)))


LANGUAGES["probe"] = Language(ToySyntax(), ProbeVerifier)
