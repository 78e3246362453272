"""What a Lean process is asked, and what it answers. Worker/Protocol.lean says what each field means."""

from typing import Literal

from refold.events.base import Record

Guard = Literal["proofs", "types", "off"]


class Request(Record, frozen=True, rename="camel"):
    kind: Literal["survey", "attempt", "audit"]
    task: str
    required: tuple[str, ...]
    path: str
    module: str
    options: tuple[tuple[str, str], ...]
    libraries: tuple[str, ...]
    plugins: tuple[str, ...]
    milliseconds: int
    exact: bool = False
    candidate: str = ""
    same_prefix: int = 0
    same_suffix: int = 0
    guard: Guard = "proofs"
    since: int = 0
    through: int = 0
    keep: tuple[str, ...] | None = None
    size: int = 0
    nonce: str = ""

    @property
    def decides(self) -> bool:
        """Whether its answer can make a verdict `solved`. A quick survey only finds faults."""
        return self.kind == "audit" or (self.kind == "survey" and self.exact)


class Note(Record, frozen=True, rename="camel"):
    severity: Literal["error", "warning", "info"]
    line: int
    column: int
    message: str
    end_line: int | None = None
    end_column: int | None = None
    goals: tuple[str, ...] = ()
    is_syntax: bool = False


class Work(Record, frozen=True, rename="camel"):
    notes: tuple[Note, ...] = ()
    placeholders: tuple[Note, ...] = ()
    unproved: bool = False
    timed_out: bool = False
    effort: int = 0


class Report(Record, frozen=True, rename="camel"):
    work: Work = Work()
    objections: tuple[str, ...] = ()
    elsewhere: tuple[Note, ...] = ()
    axioms: tuple[str, ...] = ()
    in_doubt: bool = False
    required: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()
    holes: tuple[str, ...] = ()
    unrepairable: str = ""
    bad_name: str = ""
    bad_imports: str = ""
    since: int = 0
    through: int = 0
    noticeable: bool = False
    unfoldable: bool = False
    spent: bool = False
    modules: tuple[str, ...] = ()
    crash: str = ""
    size: int = 0
