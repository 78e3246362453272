"""For a constant whose arguments became implicit or explicit, changed their order, or gained an instance."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

from refold.runtime.repair.mending.commands import Command, Fault, Span
from refold.runtime.repair.mending.mends import Knowledge, Mend, put, quoted
from refold.runtime.repair.mending.uses import presumed
from refold.runtime.repair.pruning import Change
from refold.runtime.verifiers.lean.library import Constant, likeness
from refold.runtime.verifiers.lean.text.tokens import tokenize

APPLICATIONS = 3  # around one error
MAX_ARGUMENTS = 9
MAX_REORDERED = 4

_MISMATCH = re.compile(
    r"(?i)function expected|mismatch|did not find|could not unify|(failed to|could not) synthesize"
    r"|invalid (field|projection|rewrite)|don't know how to synthesize|invalid `?⟨|invalid simp|is stuck"
)
_OTHER_TYPE = re.compile(
    r"has type\s+([A-Z][\w.]*)[^\n]*\n(?:of sort[^\n]*)?but is expected to have type\s+([A-Z][\w.]*)"
)
_NUMBERS = re.compile(
    r"U?Int\d*|Nat|Float\d*|[UI]Size|Fin|BitVec|Bool|Char"
)  # converting one may lose its value
_LIKE_A_PROOF = re.compile(r"\(?(by |‹|h\w{0,3}\b|is[A-Z]|this\b|rfl\b)")
_LIKE_A_TYPE = re.compile(r"[α-ωA-Z]")
_PAIR = re.compile(r"(?s)⟨\s*([^,]+),\s*(.+)⟩")
_NO_INSTANCE = re.compile(r"failed to synthesize[^\n]*\n((?:  [^\n]*\n?)+)")
_NO_PARAMETER = re.compile(r"(?i)invalid argument name [`'](\S+)[`'] for function [`'](\S+)[`']")


def applications(command: Command, fault: Fault, known: Knowledge) -> Iterator[Mend]:
    if found := _NO_PARAMETER.match(fault.message):
        yield from _parameter_renamed(command, fault, found[1], known.library.get(found[2]))
    if not _MISMATCH.search(fault.message):
        return
    for rank, (head, arguments, constant) in enumerate(_around(command, fault, known)[:APPLICATIONS]):
        whole = Span(head.start, arguments[-1].end if arguments else head.end)
        name, given = command.source(head), list(map(command.source, arguments))
        in_proof = command.is_proof(whole)
        is_method = "." in name and not f".{constant.name}".endswith(f".{name}") and not name.startswith(".")
        variants = [(cost, [name, *each]) for cost, each in _arguments(given, constant, is_method, in_proof)]
        if in_proof and constant.kind == "theorem":
            variants += _adapted(name, given)
        for cost, words in variants:
            span, text = (command.with_parentheses(whole) if len(words) == 1 else whole), " ".join(words)
            if not given and len(words) > 1 and _is_glued(command, whole):
                text = f"({text})"
            said = f"{quoted(command.source(whole))} is now {quoted(text)}"
            yield Mend([put(span, text)], cost + 0.5 * rank, said)


def inferred_instance(command: Command, fault: Fault) -> Iterator[Mend]:
    """`inferInstanceAs` now needs an expected type."""
    for node in command.of_kind("inferInstanceAs"):
        if node.span.meets(fault.span) and fault.message.startswith("`inferInstanceAs` failed"):
            wanted = command.source(node.parts[-1])
            is_wrapped = any(each.span == node.parts[-1] for each in command.of_kind("paren"))
            new = f"(inferInstance : {wanted[1:-1] if is_wrapped else wanted})"
            words = "`inferInstanceAs T` is now `(inferInstance : T)`"
            yield Mend([put(command.with_parentheses(node.span), new)], 1, words, is_sure=True)


def missing_instance(command: Command, fault: Fault) -> Iterator[Mend]:
    """Ask for it in the signature. Never for a proof's sake, which would weaken the statement."""
    found, signature = _NO_INSTANCE.match(fault.message), command.signature
    if not found or command.is_proof(fault.span) or re.search(r"\?\w|✝|⋯", found[1]):
        return
    wanted = " ".join(found[1].split())
    constants = {part for each in command.references for part in each.name.split(".")}
    variables = {token.text for token in list(tokenize(wanted))[1:] if token.kind == "name"} - constants
    if signature and any("." not in name and (len(name) <= 2 or not name[0].isupper()) for name in variables):
        later = [
            part for part in signature.parts if part.end > fault.span.start or command.source(part)[0] == ":"
        ]
        at = later[0].start if later else signature.span.end
        binder = f"[{wanted}] " if later else f" [{wanted}]"
        yield Mend([Change(at, at, binder)], 1.5, f"it now asks for {quoted(f'[{wanted}]')}")


def conversions(command: Command, fault: Fault, known: Knowledge) -> Iterator[Mend]:
    """For a function that now returns another type, as `String.drop` returns a slice."""
    if not (found := _OTHER_TYPE.search(fault.message)) or command.is_proof(fault.span):
        return
    term, method = command.source(fault.span), f"to{found[2].rpartition('.')[2]}"
    if known.library.get(f"{found[1]}.{method}") and not _NUMBERS.fullmatch(found[1]) and "\n" not in term:
        is_atom = " " not in term or any(node.span == fault.span for node in command.of_kind("paren"))
        converted = f"{term if is_atom else f'({term})'}.{method}"
        yield Mend([put(fault.span, converted)], 1.4, f"{quoted(term)} is now {quoted(converted)}")


def lost_coercion(command: Command, fault: Fault) -> Iterator[Mend]:
    """`x ← action` no longer wraps the result in `some` for an `x` that is an `Option`."""
    found = _OTHER_TYPE.search(fault.message)
    is_bound = command.text[command.start : fault.span.start].rstrip().endswith(("←", "<-"))
    if found and is_bound and "(Option " in fault.message[found.end() :].partition("\n")[0]:
        words = f"the result of {quoted(command.source(fault.span))} is wrapped in `some`"
        yield Mend([Change(fault.span.start, fault.span.start, "some <$> ")], 1.2, words, is_sure=True)


def _around(command: Command, fault: Fault, known: Knowledge) -> list[tuple[Span, Sequence[Span], Constant]]:
    """The imported constants that are applied at a fault, with their arguments, the nearest first."""
    applied = {node.parts[0].end: node for node in command.of_kind("app")}
    found = {}
    for reference in [*presumed(command, fault, known), *command.references]:
        node = applied.get(reference.span.end)
        head, arguments = (node.parts[0], node.parts[1:]) if node else (reference.span, ())
        whole = node.span if node else head
        constant = known.library.get(reference.name)
        is_plain = not command.source(head).startswith("@") and len(arguments) <= MAX_ARGUMENTS
        if constant and is_plain and whole.meets(fault.span):
            is_culprit = whole.start == fault.span.start or any(each.meets(fault.span) for each in arguments)
            is_within = fault.span.holds(whole) and whole.start != fault.span.start
            distance = (is_within, not is_culprit, constant.kind != "theorem" and is_within, whole.size)
            found[head] = (distance, (head, arguments, constant))
    return [each for _, each in sorted(found.values(), key=lambda pair: pair[0])]


def _arguments(
    given: list[str], constant: Constant, is_method: bool, in_proof: bool
) -> Iterator[tuple[float, list[str]]]:
    """Outside a proof, only arguments that the signature has no place for are dropped."""
    count = len(given)
    excess = count + is_method - sum(binder.kind == "explicit" for binder in constant.binders)
    implicit = [binder.name for binder in constant.binders if binder.kind in ("implicit", "strict")]
    for size in range(1, count + 1) if in_proof else range(max(excess, 1), excess + 1):
        for dropped in combinations(range(count), size):
            is_leading = dropped[-1] == size - 1
            if is_leading or size == 1 or size == excess:
                kept = [each for at, each in enumerate(given) if at not in dropped]
                proofs = sum(bool(_LIKE_A_PROOF.match(given[at])) for at in dropped)  # these stay explicit
                yield 1.2 + 0.3 * (proofs + (not is_leading)) + 0.6 * (size != excess) + 0.05 * size, kept
        for first in range(len(implicit) - size + 1) if in_proof or size == excess else ():
            pairs = zip(implicit[first:], given[:size], strict=False)
            named = (f"({name} := {each})" for name, each in pairs if each != "_")
            is_type = bool(_LIKE_A_TYPE.match(implicit[first]))  # these were implicit before, too
            yield 2 + 0.6 * (size != excess) + is_type + 0.02 * first, [*named, *given[size:]]
    for size in range(1, min(-excess, 3) + 1):
        yield 1.6 + 0.5 * (size != -excess), ["_"] * size + given
    for at, each in enumerate(given):  # an index and its bound, where there was a `Fin`
        if found := _PAIR.fullmatch(each):
            index, bound = (part if " " not in part else f"({part})" for part in found.groups())
            yield 1.3, [*given[:at], index, *given[at + 1 :], bound]
    if 1 < count <= MAX_REORDERED:
        for order in list(permutations(range(count)))[1:]:
            # Of two arguments with one type, the first most likely is still the first.
            moved = sum(left > right for left, right in combinations(order, 2))
            yield 1.7 + 0.1 * moved + 0.2 * count * in_proof, [_wrapped(given[at]) for at in order]


def _adapted(name: str, given: list[str]) -> list[tuple[float, list[str]]]:
    """For a lemma that was turned round, or became an equivalence."""
    applied = f"({' '.join([name, *given])})" if given else name
    before = [(2.7, [f"{name}.{field}", *given]) for field in ("mp", "mpr") if given]
    return [*before, *((2.8, [f"{applied}.{field}"]) for field in ("mp", "mpr", "symm"))]


def _wrapped(argument: str) -> str:
    """A last argument may do without parentheses."""
    return f"({argument})" if re.match(r"(fun|λ|do|by)\s", argument) else argument


def _is_glued(command: Command, span: Span) -> bool:
    is_argument = any(span in node.parts[1:] for node in command.of_kind("app"))
    return is_argument or command.text[span.end : span.end + 1] == "."


def _parameter_renamed(command: Command, fault: Fault, old: str, function: Constant | None) -> Iterator[Mend]:
    at = command.text.find(old, fault.span.start, fault.span.end)
    if function and at >= 0:
        names = sorted((each.name for each in function.binders[::-1]), key=lambda new: -likeness(old, new))
        for rank, new in enumerate(names[:MAX_REORDERED]):
            words = f"the argument {quoted(old)} of {quoted(function.name)} is now {quoted(new)}"
            yield Mend([Change(at, at + len(old), new)], 1.2 + 0.2 * rank, words)
