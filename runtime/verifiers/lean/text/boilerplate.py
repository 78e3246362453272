"""The `open` and `set_option` lines with which provers begin every reply, whatever the task."""

from refold.runtime.verifiers.lean.text.header import read_header
from refold.runtime.verifiers.lean.text.tokens import components, tokenize, words

# Namespaces that Mathlib has and Lean lacks. To open one that does not exist is an error.
_OF_MATHLIB = frozenset(
    """BigOperators Real Topology Filter Finset Set Complex Polynomial Matrix MeasureTheory NNReal ENNReal
    ProbabilityTheory Pointwise Interval ComplexConjugate EuclideanGeometry RealInnerProductSpace""".split()
)
_TOOLCHAIN = ("Init", "Std", "Lean")


def scoped_line(command: str, task: str) -> str:
    """The command as a line that reaches only the next declaration, less what the task cannot have."""
    said = words(tokenize(command))
    if said[0] == "open" and _lacks_mathlib(task, said):
        absent = {word for word in said if word in _OF_MATHLIB and word not in task}
        kept = [word for word in said if word not in absent]
        if absent and not set(kept) - {"open", "scoped"}:
            return ""
        command = " ".join(kept) if absent else command
    return f"{command} in\n"


def _lacks_mathlib(task: str, said: list[str]) -> bool:
    """A project's own modules may import it. Then only the stock line, with `BigOperators`, is doubted."""
    roots = {components(each.module)[0] for each in read_header(task).imports}
    return roots.issubset(_TOOLCHAIN) or ("Mathlib" not in roots and "BigOperators" in said)
