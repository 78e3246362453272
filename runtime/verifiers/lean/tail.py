"""Whether the rest of a file could notice a candidate that has passed. If it could, Lean reads on.

Later text sees a theorem's statement, and its proof only by asking for it or by having the kernel unfold it.
A wrong "yes" costs time. This never bears on whether the required declarations are proved.
"""

import re
from collections.abc import Collection

from refold.runtime.verifiers.lean.messages import Report
from refold.runtime.verifiers.lean.text.outline import DECLARATIONS, SCOPING, outline

# These are looked for in the whole file, as a macro may carry one to the rest.
_INSPECTS = re.compile(
    r"#guard_msgs|#lint|\brun_(cmd|elab|meta|tac)\b|by_elab|getEnv|getConstInfo|ollectAxioms"
)
_FINDS_UNWRITTEN_NAMES = re.compile(r"\.(_[a-z]|match_\d)|\b(exact|apply|rw|try)\?")
_USES_THE_KERNEL = re.compile(r"\+ ?kernel|kernel :=|decide!|fail_if_success|success_if_fail|#check_failure")
_SEES_ONLY_STATEMENTS = DECLARATIONS | SCOPING | {"attribute", "grind_pattern", "export", "open", "#check"}


def could_notice(task: str, tail: str, required: Collection[str], attempt: Report) -> bool:
    if attempt.noticeable or _INSPECTS.search(task) or _FINDS_UNWRITTEN_NAMES.search(tail):
        return True
    if attempt.unfoldable and _USES_THE_KERNEL.search(task):
        return True
    # A library's command that names a required theorem may look into its proof.
    words, start = {name.rpartition(".")[2] for name in required}, len(task.rstrip()) - len(tail)
    return any(
        token.text.rpartition(".")[2] in words
        for command in outline(task)
        if command.end > start and command.kind not in _SEES_ONLY_STATEMENTS
        for token in command.tokens
    )
