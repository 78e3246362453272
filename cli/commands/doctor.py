import anyio

from refold.cli.options import Json
from refold.cli.output import print_json, say
from refold.runtime.service.installation import diagnose


def command(*, json: Json = False) -> int:
    """Say which verifiers and provider settings are found. No key is shown, and no provider is called.

    The exit status is 2 if there is no verifier at all.

    Example: `refold doctor`
    """
    findings = anyio.run(diagnose)
    if json:
        print_json(findings)
    else:
        width = max(len(finding.subject) for finding in findings)
        for finding in findings:
            say(f"{'found' if finding.found else 'missing':8} {finding.subject:{width}}  {finding.detail}")
    return 0 if any(finding.found for finding in findings if finding.subject in ("Lean", "Dafny")) else 2
