"""Dafny 4 cannot be installed here. These replay what 4.9.0 and 4.11.0 really gave, and invent nothing."""

import gzip
import json
import re
from functools import cache
from pathlib import Path

import anyio

from refold.runtime.verifiers.dafny.backends import backend_for
from refold.runtime.verifiers.dafny.backends.base import Output
from refold.runtime.verifiers.dafny.runner import Runner
from refold.runtime.verifiers.dafny.toolchain import Toolchain
from refold.runtime.verifiers.dafny.verifier import DafnyVerifier

CASES = Path(__file__).parent.parent / "runtime" / "verifiers" / "dafny" / "cases"
RELEASES = ("4.9.0", "4.11.0")


class NotRecorded(Exception):
    def __init__(self, request):
        super().__init__(request.text)
        self.request = request


@cache
def rows(kind, release):
    text = gzip.decompress((CASES / "recorded" / f"{kind}-{release}.jsonl.gz").read_bytes())
    return [json.loads(line) for line in text.splitlines()]


def case(name):
    """Its settings, its task and its candidate."""
    folder = CASES / "dafny4" / name
    texts = ((folder / file).read_bytes().decode() for file in ("task.dfy", "candidate.dfy"))
    return json.loads((folder / "case.json").read_text()), *texts


def without_limits(text):
    """refold takes these out of a candidate, and the recordings were made with them."""
    return re.sub(r" ?\{:(timeLimit|resource_limit) [^}]*\}", "", text)


@cache
def recorded(release):
    """The runs on each text."""
    found = {}
    for row in rows("command", release):
        if "case" in row:
            _, task, candidate = case(row["case"])
            found |= {task: row["task"], candidate: row["candidate"]}
            found.setdefault(without_limits(candidate), row["candidate"])
        else:
            for file in (CASES / "projects" / row["project"]).glob("*.dfy"):
                found[file.read_text()] = row
    return found


def backend(release):
    return backend_for(Toolchain(Path("/dafny/dafny"), release, Path("/dafny/z3"), "4.12.1"))


class RecordedRunner(Runner):
    def __init__(self, release):
        super().__init__(backend(release), 1)
        self.requests = []

    async def run(self, request, *, warm=False):
        return await super().run(request)

    async def execute(self, request, deadline):
        self.requests.append(request)
        runs = recorded(self.backend.toolchain.version).get(request.text)
        if runs is None or (request.purpose != "verify" and "code" not in runs):
            raise NotRecorded(request)
        if request.purpose == "verify":
            run = runs["verify"]
            return Output(
                run["status"], run["output"], run.get("print"), run["log"] and json.dumps(run["log"])
            )
        # `resolve` was recorded with the ghost-free print. The plain one is written before resolution.
        printed = runs["code" if request.purpose == "code" else "verify"]["print"]
        return Output(runs["code"]["status"], runs["code"]["output"], printed)


class RecordedVerifier(DafnyVerifier):
    def __init__(self, release):
        super().__init__(anyio.CapacityLimiter(1))
        self.runner = RecordedRunner(release)

    async def open_runner(self, solver):
        return self.runner
