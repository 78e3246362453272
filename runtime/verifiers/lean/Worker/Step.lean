import Worker.Goals

/-! Parsing and elaborating one command, under a deadline. -/

open Lean Elab

namespace Refold

/-- A deadline in milliseconds, and the token that the watchdog sets when it passes. -/
abbrev Alarm := IO.Ref (Option (Nat × IO.CancelToken))

def startWatchdog : IO Alarm := do
  let alarm : Alarm ← IO.mkRef none
  discard <| IO.asTask (prio := .dedicated) do
    repeat
      IO.sleep 100
      if let some (deadline, token) ← alarm.get then
        if (← IO.monoMsNow) ≥ deadline then token.set
  return alarm

structure Parsed where
  stx : Syntax
  next : Parser.ModuleParserState
  errors : MessageLog

def parse (input : Parser.InputContext) (state : Command.State) (start : Parser.ModuleParserState) : Parsed :=
  let scope := state.scopes.head!
  let context : Parser.ParserModuleContext :=
    { scope with env := state.env, options := scope.opts }
  let (stx, next, errors) := Parser.parseCommand input context start {}
  { stx, next, errors }

structure Outcome where
  state : Command.State
  added : Array ConstantInfo
  notes : Array Note
  holes : Array Note
  /-- The time limit, if this is only what is left of a command that ran past it. -/
  abandonedAt : Option Nat := none

def Outcome.failed (outcome : Outcome) : Bool :=
  outcome.notes.any (·.severity == "error")

def Note.ofMessage (message : Message) : IO Note :=
  return {
    severity := if message.severity == .information then "info" else message.severity.toString
    line := message.pos.line, column := message.pos.column
    endLine := message.endPos.map (·.line), endColumn := message.endPos.map (·.column)
    message := ← message.data.toString }

/-- Linters are costly, and matter only where a warning can become an error. -/
private def needsLinters (state : Command.State) (stx : Syntax) : Bool :=
  warningAsError.get state.scopes.head!.opts ||
    (stx.find? fun node => node.isOfKind ``Lean.guardMsgsCmd || node.getId == `warningAsError).isSome

private def goalsShown := 8

/-- `none` if the deadline passed: an interrupted command logs no errors, so nothing of it may be used. -/
def elaborate (alarm : Alarm) (deadline : Nat) (input : Parser.InputContext) (before : Command.State)
    (start : String.Pos.Raw) (parsed : Parsed) (withGoals : Bool) : IO (Option Outcome) := do
  let token ← IO.CancelToken.new
  alarm.set (some (deadline, token))
  let lint := needsLinters before parsed.stx
  let linters ← Command.lintersRef.get
  unless lint do Command.lintersRef.set #[]
  let current ← IO.mkRef { before with infoState := { enabled := withGoals || lint } }
  let context : Command.Context := {
    fileName := input.fileName, fileMap := input.fileMap, cmdPos := start, snap? := none, cancelTk? := token }
  let action := Command.withLoggingExceptions (Command.elabCommandTopLevel parsed.stx) context current
  discard <| IO.FS.withIsolatedStreams (action.toBaseIO : BaseIO _)
  let after ← current.get
  let mut messages := parsed.errors.toArray ++ after.messages.toArray
  for task in after.snapshotTasks do
    messages := messages ++ task.get.getAll.flatMap (·.diagnostics.msgLog.unreported.toArray)
  Command.lintersRef.set linters
  alarm.set none
  if ← token.isSet then return none

  let added := addedConstants before.env after.env
  let infos := if withGoals then infosOf after.infoState else #[]
  let mut notes := #[]
  for message in messages do
    if message.isSilent then continue
    let mut note ← Note.ofMessage message
    if withGoals && message.severity == .error && notes.size < goalsShown && !note.message.contains '⊢' then
      let goals ← (goalsAt infos after.env added (input.fileMap.ofPosition message.pos)).toBaseIO
      note := { note with goals := goals.toOption.getD #[] }
    notes := notes.push note
  let holes := (← (holesOf infos input.fileMap).toBaseIO).toOption.getD #[]
  let state := { after with messages := {}, infoState := {}, traceState := {}, snapshotTasks := #[] }
  return some { state, added, notes, holes }

end Refold
