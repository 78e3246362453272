"""The contract: a candidate may add proof and fill holes, and may change nothing else."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence, Set
from dataclasses import dataclass, field

from refold.runtime.verifiers.dafny.assumptions import (
    UNSEEN_CYCLE,
    assumptions,
    attribute_name,
    is_trusted,
    is_unbounded,
    may_be_empty,
    may_prove_itself,
    waivers,
)
from refold.runtime.verifiers.dafny.comparison import Comparison
from refold.runtime.verifiers.dafny.members import CALLABLES, FUNCTIONS, TYPES, Member
from refold.runtime.verifiers.dafny.program import Program, declared_names
from refold.runtime.verifiers.dafny.proofs import Breach, Proofs, quoted
from refold.runtime.verifiers.dafny.tree import Node

MAX_REASONS = 10
_MARK = ["{", ":", "verify", "false", "}"]
_NEVER_ADDED = {
    "assume": "`assume`",
    "include": "`include`",
    "axiom": "`{:axiom}`",
    "options": "`{:options}`",
    "/*": "a comment that never closes",
}


@dataclass
class Review:
    """What a candidate did to its task. Members are the candidate's."""

    reasons: list[str] = field(default_factory=list)  # how it breaks the contract
    unreadable: list[str] = field(default_factory=list)  # edits that cannot be judged, as they do not parse
    edited: dict[Member, Member | None] = field(default_factory=dict)  # to the task's own; None: it is new
    added: dict[Member, list[Node]] = field(default_factory=dict)  # the new text in the task's members


def review(
    task: Program,
    candidate: Program,
    holes: Set[str] = frozenset(),
    libraries: Sequence[Program] = (),
    left_out: Set[str] = frozenset(),
    ignored: Set[str] = frozenset(),
) -> Review:
    """Compare two texts, as they were written or as Dafny printed them.

    `holes` may be given code. `left_out` are the candidate's members that refold marked `{:verify false}`,
    and `ignored` those that it changed in other ways.
    """
    place = candidate.source.place
    if candidate.source.directive is not None:
        line, _ = place(candidate.source.directive)
        return Review([f"line {line}: a preprocessor directive could hide text from Dafny"])
    edited, missing = _pair(task, candidate, left_out)
    edited = {new: old for new, old in edited.items() if new.name not in ignored}
    unreadable = [
        f"{where(candidate, new.problem.offset)}: {new.problem.why}" for new in edited if new.problem
    ]
    contract, reasons, added = _Contract(task, candidate, holes, libraries), [], {}
    for new, old in edited.items():
        try:
            if old and new.problem:
                _keeps_specification(old, new)
            elif old:
                added[new] = contract.edit(old, new)
            elif not unreadable:
                contract.addition(new)
        except Breach as breach:
            reasons.append(f"{where(candidate, breach.offset)}: {_title(new)} {breach.what}")
    if unreadable:
        more = Counter(candidate.source.tokens) - Counter(task.source.tokens)
        reasons += [f"the candidate adds {what}" for token, what in _NEVER_ADDED.items() if token in more]
        # A stray brace moves the declarations after it to another scope.
        missing = [old for old in missing if old.simple not in candidate.words]
    reasons += [f"{_title(old)} is missing" for old in missing]
    return Review(reasons[:MAX_REASONS], unreadable[:MAX_REASONS], edited, added)


def where(program: Program, offset: int) -> str:
    return "as Dafny reads it" if program.source.printed else f"line {program.source.place(offset)[0]}"


def _pair(
    task: Program, candidate: Program, left_out: Set[str]
) -> tuple[dict[Member, Member | None], list[Member]]:
    """The candidate's members that differ from the task's, and the task's that it lacks."""
    unmatched: dict[tuple[str, ...], deque[Member]] = defaultdict(deque)
    for member in task.members:
        unmatched[_key(member)].append(member)
    edited = {}
    for new in candidate.members:
        olds = unmatched[_key(new)]
        old = olds.popleft() if olds else None
        tokens = _unmarked(new.node.tokens) if new.name in left_out else new.node.tokens
        if not old or old.node.tokens != tokens or bool(old.problem) != bool(new.problem):
            edited[new] = old
    return edited, [old for olds in unmatched.values() for old in olds]


def _unmarked(tokens: list[str]) -> list[str]:
    size = len(_MARK)
    at = next((index for index in range(len(tokens)) if tokens[index : index + size] == _MARK), len(tokens))
    return tokens[:at] + tokens[at + size :]


def _key(member: Member) -> tuple[str, ...]:
    return (*member.scope, member.simple, *([] if member.simple else _unpunctuated(member.node)))


def _title(member: Member) -> str:
    return member.name if member.simple else quoted(member.node)


@dataclass
class _Contract:
    task: Program
    candidate: Program
    holes: Set[str]
    libraries: Sequence[Program]

    def edit(self, old: Member, new: Member) -> list[Node]:
        """The text that it adds."""
        if old.problem:
            raise Breach(new.node.start, f"is edited, and the task's own cannot be read: {old.problem.why}")
        is_hole, added = old.name in self.holes, []
        # Under `{:autoReq}`, a call in a hint would add to the function's `requires`.
        around = (at for owner in (*self.task.containers(old), old) for at in owner.node.all("attribute"))
        frozen = new.kind in FUNCTIONS and any(attribute_name(at).startswith("autoreq") for at in around)
        if new.kind in CALLABLES and not frozen:
            proofs = Proofs(self.candidate, new, self.libraries)
            constants = {used.simple for used in self.task.uses(old) if used.kind == "const"}
            added = Comparison(old, new, proofs, constants, is_hole=is_hole).run(self._witnesses(old))
        elif _unpunctuated(old.node) != _unpunctuated(new.node):
            raise Breach(new.node.start, f"changes {quoted(old.node)} to {quoted(new.node)}")
        if old.interface != new.interface:
            self._require_verified(new)
        if is_hole:
            self._require_ending(new)
        in_proofs = is_hole or new.is_lemma or new.kind in FUNCTIONS
        if in_proofs and may_prove_itself(self.candidate, new) and not may_prove_itself(self.task, old):
            raise Breach(new.node.start, UNSEEN_CYCLE)
        return added

    def addition(self, new: Member) -> None:
        is_proof = new.is_lemma or (new.kind in FUNCTIONS and "by" not in new.node.parts())
        is_proof |= new.kind == "const" and new.has_modifier("ghost") and self._defines_data(new)
        if not self.holes and not is_proof:
            raise Breach(new.node.start, "is new, and only lemmas and functions may be added")
        if not (is_proof or new.kind in ("method", *FUNCTIONS) or self._defines_data(new)):
            raise Breach(
                new.node.start,
                "is new, and only methods, lemmas, functions, constants and types may be added",
            )
        for node, what in assumptions(new.node):
            if node.kind != "attribute" or attribute_name(node) != "opaque":
                raise Breach(node.start, f"adds {what}")
        if new.kind in CALLABLES and not new.body:
            raise Breach(new.node.start, "is new and has no body")
        self._require_verified(new)
        if new.kind == "method" and new.simple == "Main":
            raise Breach(new.node.start, "is new, and would be where the program starts")
        if self._captures(new):
            raise Breach(new.node.start, "is new, and could capture a name that the task uses")

    def _defines_data(self, new: Member) -> bool:
        """Whether it is a constant or a type, with a definition and with at least one value."""
        parts = [part for part in new.node.parts() if isinstance(part, str)]
        if new.kind == "const":
            return ":=" in parts and all(outer.kind == "module" for outer in self.candidate.containers(new))
        return new.kind in TYPES and "=" in parts and "extends" not in parts and not may_be_empty(new)

    def _require_verified(self, new: Member) -> None:
        for waiver in waivers(self.candidate, new):
            raise Breach(new.node.start, f"is under {quoted(waiver)}, so others would rely on it unproved")

    def _require_ending(self, hole: Member) -> None:
        """A hole whose specification says `decreases *` could meet any postcondition by calling itself."""
        tokens = hole.body.tokens if hole.body and any(map(is_unbounded, hole.node.children)) else []
        shared = (
            each for other in self.libraries for name in tokens for each in other.declared.get(name, [])
        )
        for callee in sorted({*self.candidate.named_in(tokens, hole), *shared}, key=lambda each: each.name):
            if any(map(is_unbounded, callee.node.children)):
                raise Breach(hole.node.start, f"calls {callee.name}, which says `decreases *`")

    def _mentions(self, *words: str) -> bool:
        return not self.task.words.isdisjoint(words)

    def _captures(self, new: Member) -> bool:
        if new.simple == "Valid" and self._mentions("autocontracts", "AutoContracts"):
            return True
        names = self.task.words & (declared_names(new) if new.kind in TYPES else {new.simple})
        if new.kind != "const":  # a constant also captures the variable of a pattern
            names = {name for name in names if any(name in p.declared for p in (self.task, *self.libraries))}
        module = self.candidate.module_of(new)
        imported = {token for old in self.task.members if old.kind == "import" for token in old.node.tokens}
        is_shared = self.task.has_implicit_uses or {"opened", module.rpartition(".")[2]} <= imported
        return bool(names) and any(
            is_shared or self.task.module_of(old) == module
            for old in self.task.members
            if not names.isdisjoint(old.node.tokens)
        )

    def _witnesses(self, old: Member) -> set[str]:
        """The ghost results and fields that the task's method never sets, and so leaves to the proof."""
        if is_trusted(old):
            return set()  # a value that contradicts what it assumes would prove anything
        nodes = list(old.node.walk())
        bound = Counter(node.name for node in nodes if node.kind == "binder")
        assigned = {target.name for node in nodes if node.kind == "targets" for target in node.children}
        assumed = {token for used in self.task.reach([old]) if is_trusted(used) for token in used.node.tokens}
        fields = self.task.ghost_fields.get(old.scope, set()) & self._promised(old)
        fields -= {*bound, *assigned, *assumed}
        formals = [formal for results in old.node.all("results") for formal in results.children]
        ghosts = {formal.children[0].name for formal in formals if formal.name == "ghost"}
        returned = any(node.kind == "return" and node.children for node in nodes)
        results = set() if returned else {name for name in ghosts - assigned if bound[name] == 1}
        return results | fields | {f"this.{name}" for name in fields}

    def _promised(self, old: Member) -> set[str]:
        """The names that its postconditions speak of, at any remove."""
        names = {token for clause in old.node.all("ensures") for token in clause.tokens}
        named = (member for name in names for member in self.task.declared.get(name, []))
        functions = (member for member in self.task.reach(named) if member.kind in FUNCTIONS)
        return names.union(*(function.node.tokens for function in functions))


def _keeps_specification(old: Member, new: Member) -> None:
    """The little that can be told of a member that does not parse."""
    remaining = iter(new.node.tokens)
    for clause in old.node.all("parameters", "results", "requires", "ensures"):
        if not all(token in remaining for token in _unpunctuated(clause)):
            raise Breach(new.node.start, f"changes its specification: {quoted(clause)}")


def _unpunctuated(node: Node) -> list[str]:
    """Its tokens, less a final semicolon, which is optional."""
    tokens = node.tokens
    return tokens[:-1] if tokens[-1:] == [";"] else tokens
