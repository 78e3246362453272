"""Whether the rest of a file could notice a candidate that has passed. If it could, Lean reads on.

Later text sees a theorem's statement, and its proof only by asking for it or by having the kernel unfold it.
A wrong "yes" costs time. This never bears on whether the required declarations are proved.
"""

import re
from collections import Counter
from collections.abc import Collection

from refold.runtime.verifiers.lean.messages import Report

_INSPECTS = re.compile(r"\brun_(cmd|elab|meta|tac)\b|\bby_elab\b|[cC]ollectAxioms")
_SCOPING = re.compile(r"^(namespace|end) [\w.]+$", re.MULTILINE)
_GUARDS = re.compile(r"#guard_msgs")
_SHOWS_A_PROOF = re.compile(r"#print|sorry")
_EXPECTS_FAILURE = re.compile(r"fail_if_success|success_if_fail|#check_failure|#guard_msgs")


def could_notice(task: str, tail: str, required: Collection[str], attempt: Report) -> bool:
    if attempt.footprint is None or _INSPECTS.search(tail):
        return True
    if _GUARDS.search(tail) and _SHOWS_A_PROOF.search(tail):
        return True
    if attempt.unfoldable and _EXPECTS_FAILURE.search(tail):
        return True
    words = "|".join(map(re.escape, set(attempt.footprint)))
    # A name may reach the tail through a macro or a lemma above it, so any use in the file counts.
    uses = Counter(
        re.findall(rf"(?<![A-Za-z0-9_])({words})(?![A-Za-z0-9_])", _SCOPING.sub("", task)) if words else ()
    )
    return bool(uses - Counter(name.rpartition(".")[2] for name in required))
