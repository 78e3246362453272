import Worker.Export
import Worker.Guard

/-!
Elaborating a candidate's own commands. This finds errors and refuses what is plainly wrong, but passes
nothing: it only hands terms to the audit.
-/

open Lean Elab

namespace Refold

structure Attempt where
  input : Parser.InputContext
  cursor : Parser.ModuleParserState
  /-- `none` while the candidate has said only what the task says, so that the task's states serve. -/
  state? : Option Command.State := none
  /-- The steps before that whose proofs were skipped. -/
  skipped : Array Step := #[]
  blocked : NameSet := {}
  report : Report := {}
  made : Made := {}
  /-- The names that it has declared, as `required` spells them. -/
  declared : Array String := #[]
  /-- The theorems that it has added. -/
  helpers : Array Name := #[]
  own : Own := {}
  /-- Whether a pass would be in doubt. -/
  isUnsure := false
  /-- Whether it has added anything that later text could notice. -/
  hasAdded := false
  /-- The required definitions that have a hole in the task, and for an instance, what it is about. -/
  filled : Array Name := #[]
  /-- For each scope that has been opened since it left the task, innermost first, whether it is its own. -/
  scopes : List Bool := []
  /-- What is open under its file's constants, as far as they have been asked for. -/
  opened : IO.Ref (Table Name (Array Name))
  /-- One time limit serves all of a candidate's own commands. -/
  spent : Nat := 0

/-- It fails with the report, when there is no use in going on. -/
abbrev AttemptM := ReaderT Session (StateRefT Attempt (ExceptT Report IO))

def amend (change : Report → Report) : AttemptM Unit :=
  modify fun attempt => { attempt with report := change attempt.report }

def reject (objections : Array String) : AttemptM α := throw { objections }

/-- Neither side may close the other's scope, so the task's sections hold just where they do in the task. -/
def closesOnlyOwn (before after : Command.State) (isCandidate : Bool) : AttemptM Bool := do
  let (was, now, { scopes, .. }) := (before.scopes.length, after.scopes.length, ← get)
  modify ({ · with scopes := .replicate (now - was) isCandidate ++ scopes.drop (was - now) })
  return ((scopes ++ List.replicate was false).take (was - now)).all (· == isCandidate)

def offencesOf (parsed : Parsed) (state : Command.State) (withTypes : Bool) : AttemptM (Array Offence) :=
  return offencesIn withTypes (← get).own state.scopes.head!.opts parsed.stx

/-- Elaborates one of the candidate's own commands, unless it does not parse or it holds an offence. -/
def write (parsed : Parsed) (state : Command.State) (offences : Array Offence) (exampleId : String)
    (counts := true) : AttemptM Outcome := do
  let session ← read
  let request ← session.request.get
  let isGuarded := request.guard != "off"
  if isGuarded && !offences.isEmpty then reject (offences.map (·.reason))
  if isGuarded && !parsed.errors.isEmpty then
    let work := { notes := parsed.errors, placeholders := ← placeholdersOf #[] parsed.input.fileMap parsed.stx }
    throw { work := (← get).report.work ++ work }
  if losesAnExample parsed.stx && !hasWord parsed.stx ["#guard_msgs"] && parsed.errors.isEmpty then
    reject #["has an example joined to another command, where it cannot be audited"]
  let began ← IO.monoMsNow
  let deadline := (← session.deadline) - (← get).spent
  let manner : Manner := { deadline, exampleId, withGoals := true, blocked := (← get).blocked }
  let outcome ← elaborate session parsed state manner
  if outcome.work.timedOut then throw { work := outcome.work }
  let work := if counts then outcome.work else { notes := outcome.work.notes }
  let took := (← IO.monoMsNow) - began
  let own ← (← get).own.after parsed.stx outcome.env outcome.declared
  modify fun attempt => { attempt with
    cursor := parsed.next, state? := outcome.state, spent := attempt.spent + took
    own, blocked := outcome.blocked, report.inDoubt := attempt.report.inDoubt || outcome.inDoubt
    report.work := attempt.report.work ++ work, report.spent := attempt.report.spent || !offences.isEmpty }
  return outcome

/-- Guards the constants that a declaration of the candidate's has added, but for those that the task has. -/
def guardAdded (stx : Syntax) (outcome : Outcome) (known : Array Name := #[]) : AttemptM Unit := do
  let hasValue (part : Syntax) := isProvable part || keywordOf part == "opaque"
  if (← (← read).request.get).guard == "off" || !(parts stx).any hasValue then return
  let added := outcome.added.filter fun info => isWritten outcome.env info.name && !known.contains info.name
  if let some objection := added.findSome? (objectionToAdded? outcome.env) then reject #[objection]

/-- A candidate with no task: every command is its own. -/
def attemptAlone (first : Command.State) : AttemptM Unit := do
  let request ← (← read).request.get
  let mut (pending, node) := (request.required, ({ id := 0, state := first } : Node))
  repeat
    let { input, cursor, state?, made, .. } ← get
    let state := state?.getD first
    let parsed ← parse input state cursor
    if isKind parsed.stx "exit" then reject #["stops Lean with `#exit`"]
    let names := ((namesIn node state.scopes.head!.currNamespace parsed.stx).filter (isProvable ·.2)).map (·.1)
    let isNamed (wanted : String) := names.any fun name => name == wanted || name.endsWith ("." ++ wanted)
    let counts := request.required.isEmpty || request.required.any isNamed
    let outcome ← write parsed state (← offencesOf parsed state true) (toString made.written.size) counts
    guardAdded parsed.stx outcome
    pending := pending.filter (!isNamed ·)
    node := node.counting parsed.stx
    -- An axiom that nothing uses harms nothing.
    let isAssumed (info : ConstantInfo) :=
      request.required.isEmpty && (info matches .axiomInfo _) && (parts parsed.stx).all (!isProvable ·)
    if counts then
      let audited := (outcome.added.filter (!isAssumed ·)).map (·.name)
      modify ({ · with made.written := made.written.push (outcome, audited) })
    if Parser.isTerminalCommand parsed.stx then break
  unless pending.isEmpty do reject (pending.map (s!"`{·}` was not declared"))

/-- The report, and the terms of a candidate that has passed so far. -/
def attempt (session : Session) (input : Parser.InputContext) (cursor : Parser.ModuleParserState)
    (walk : AttemptM Unit) : IO (Report × ByteArray) := do
  let opened ← IO.mkRef {}
  match ← ((walk.run session).run { input, cursor, opened }).run with
  | .error report => return (report, {})
  | .ok (_, { report, made, isUnsure, skipped, .. }) =>
    let inDoubt := !(← session.request.get).exact && (report.inDoubt || isUnsure && report.work.isSound)
    let report := { report with inDoubt }
    let terms ← if report.work.isSound && !report.inDoubt then made.export skipped else pure {}
    return (report, terms)

end Refold
