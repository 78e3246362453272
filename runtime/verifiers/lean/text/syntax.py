"""Lean's `Syntax`: what can be known of a file from its text alone."""

from refold.events.base import digest
from refold.events.checks import Task
from refold.runtime.verifiers.base import Declaration
from refold.runtime.verifiers.lean.text.outline import outline
from refold.runtime.verifiers.lean.text.splicing import splice


class LeanSyntax:
    suffix = ".lean"

    def declarations(self, text: str) -> list[Declaration]:
        named = (command for command in outline(text) if command.name)
        return [Declaration(each.name, each.kind, each.start, each.body_start, each.end) for each in named]

    def mutate(self, text: str, declaration: Declaration) -> str | None:
        if declaration.kind not in ("theorem", "lemma") or declaration.body == declaration.end:
            return None
        statement = text[: declaration.body].rstrip()
        if "--" in statement[statement.rfind("\n") + 1 :]:
            statement = text[: declaration.body - 1]
        missing = f"missing_proof_{digest(declaration.name)[:8]}"
        return f"{statement} := by exact {missing}{text[declaration.end :]}"

    def splice(self, task: Task, parent: str, code: str) -> str | None:
        return splice(task, parent, code)
