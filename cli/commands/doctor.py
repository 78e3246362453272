from functools import partial
from pathlib import Path

import anyio

from refold.cli.options import Json
from refold.cli.output import print_json, say
from refold.runtime.service.installation import doctor


def command(*, self_test: bool = False, project: Path | None = None, json: Json = False) -> int:
    """Say which verifiers and provider settings are found. No key is shown, and no provider is called.

    The exit status is 2 if there is no verifier at all, and 1 if a case of the self-test fails.

    Example: `refold doctor --self-test --project my-project`

    Parameters
    ----------
    self_test
        Run honest and wrong proofs on your own toolchains, and say whether each gets its verdict.
    project
        Use this project's toolchain, options and library.
    """
    findings = anyio.run(partial(doctor, self_test=self_test, project=project))
    if json:
        print_json(findings)
    else:
        width = max(len(finding.subject) for finding in findings)
        good, bad = ("passed", "FAILED") if self_test else ("found", "missing")
        for finding in findings:
            say(f"{good if finding.found else bad:8} {finding.subject:{width}}  {finding.detail}")
    if self_test:
        return int(not all(finding.found for finding in findings))
    return 0 if any(finding.found for finding in findings if finding.subject in ("Lean", "Dafny")) else 2
