import Worker.Goals
import Worker.Replay

/-! Parsing one command, and elaborating it under a deadline. -/

open Lean Elab

namespace Refold

/-- What a process keeps for its life, and what it is being asked. -/
structure Session where
  imports : Imports
  request : IO.Ref Request
  /-- A deadline in milliseconds, and the token that the watchdog sets when it passes. -/
  alarm : IO.Ref (Option (Nat × IO.CancelToken))
  lastSignOfLife : IO.Ref Nat

def startWatchdog : IO (IO.Ref (Option (Nat × IO.CancelToken))) := do
  let alarm ← IO.mkRef none
  discard <| IO.asTask (prio := .dedicated) do
    repeat
      IO.sleep 100
      if let some (deadline, (token : IO.CancelToken)) ← alarm.get then
        if (← IO.monoMsNow) ≥ deadline then token.set
  return alarm

def say (nonce line : String) (bytes : ByteArray := {}) : IO Unit := do
  let stdout ← IO.getStdout
  stdout.putStr s!"\n{nonce}{line}\n"
  stdout.write bytes
  stdout.flush

/-- A new time limit begins. An empty line tells refold that the time so far was not one command's. -/
def Session.deadline (session : Session) : IO Nat := do
  let (now, request) := (← IO.monoMsNow, ← session.request.get)
  if now > (← session.lastSignOfLife.get) + 250 then
    say request.nonce ""
    session.lastSignOfLife.set now
  return now + request.milliseconds

def Note.ofMessage (message : Message) : IO Note :=
  return {
    severity := match message.severity with | .information => "info" | .warning => "warning" | .error => "error"
    line := message.pos.line, column := message.pos.column
    endLine := message.endPos.map (·.line), endColumn := message.endPos.map (·.column)
    message := ← message.data.toString }

/-- A command with the comments after it. Text that is no command at all stands alone, with no syntax. -/
structure Parsed where
  input : Parser.InputContext
  start : Nat
  next : Parser.ModuleParserState
  stx : Syntax
  errors : Array Note

def Parsed.stop (parsed : Parsed) : Nat := parsed.next.pos.byteIdx

def parse (input : Parser.InputContext) (state : Command.State) (cursor : Parser.ModuleParserState) :
    IO Parsed := do
  let scope := state.scopes.head!
  let context : Parser.ParserModuleContext :=
    { env := state.env, options := scope.opts, currNamespace := scope.currNamespace, openDecls := scope.openDecls }
  let (stx, next, log) := Parser.parseCommand input context { cursor with recovering := false } {}
  let errors ← log.toList.toArray.mapM fun message => return { ← Note.ofMessage message with isSyntax := true }
  let start := cursor.pos.byteIdx
  let first := (startOf? stx).getD next.pos.byteIdx
  if log.toList.any fun message => (input.fileMap.ofPosition message.pos).byteIdx < first && start < first then
    return { input, start, next := { next with pos := ⟨first⟩ }, stx := .missing, errors := errors.extract 0 1 }
  return { input, start, next, stx, errors }

/-- The entries of `new` outside the branches that it shares with `old`. -/
private unsafe def unshared (old new : PersistentHashMap.Node Name ConstantInfo) (found : Array ConstantInfo) :
    Array ConstantInfo := Id.run do
  if ptrAddrUnsafe old == ptrAddrUnsafe new then return found
  match new with
  | .collision _ values _ => return found ++ values
  | .entries entries =>
    let oldEntries : Array (PersistentHashMap.Entry Name ConstantInfo (PersistentHashMap.Node Name ConstantInfo)) :=
      if let .entries oldEntries := old then oldEntries else #[]
    let mut found := found
    let mut index : Nat := 0
    for entry in entries do
      match entry, oldEntries[index]? with
      | .null, _ => pure ()
      | .entry _ value, _ => found := found.push value
      | .ref child, some (.ref oldChild) => found := unshared oldChild child found
      | .ref child, _ => found := unshared (.entries #[]) child found
      index := index + 1
    return found

def addedConstants (before after : Environment) : Array ConstantInfo :=
  let old := before.constants.map₂
  let changed := unsafe unshared old.root after.constants.map₂.root #[]
  changed.filter (fun info => !old.contains info.name && !isCompilerStage info) |>.qsort (·.name.lt ·.name)

def termsOf (env : Environment) (info : ConstantInfo) : List Expr := (contents (declarationOf env info)).2

structure Outcome where
  state : Command.State
  /-- Holds `added`. For an example, which leaves nothing behind, it is not the state's. -/
  env : Environment
  added : Array ConstantInfo
  work : Work
  /-- What each of its terms came to, in order, if it escapes the audit and was elaborated with goals. -/
  trace : Array UInt64 := #[]

def Outcome.failed (outcome : Outcome) : Bool := outcome.work.timedOut || outcome.work.notes.any (·.isError)

/-- The constants that the command declares by name. -/
def Outcome.declared (outcome : Outcome) : Array ConstantInfo :=
  outcome.added.filter (!isAuxiliary outcome.env ·.name)

/-- Whether all that it declares is proofs. An example may be data. -/
def Outcome.isProof (outcome : Outcome) : Bool := outcome.declared.all fun info => !(info matches .defnInfo _)

def Outcome.written (outcome : Outcome) : Array Name := (outcome.added.map (·.name)).filter (isWritten outcome.env)

structure Manner where
  deadline : Nat
  withGoals := false
  isStub := false
  /-- Names the constant that an example is kept as. -/
  exampleId : String := "0"
  /-- Whether an example must also pass as it is written. -/
  asWritten := false

/-- Linters are costly, and matter only where a warning can become an error. -/
private def needsLinters (state : Command.State) (stx : Syntax) : Bool :=
  state.scopes.head!.opts.getBool `warningAsError || hasWord stx ["#guard_msgs", "warningAsError"]

/-- How many variables the elaborator made. Unlike heartbeats, it does not depend on what is cached. -/
private def effortOf (stx : Syntax) (before after : Command.State) : Nat :=
  -- Library search is the exception: it builds its index as it goes.
  if has stx (["exact?", "exact?%", "apply?", "rw?", "try?", "hint", "observe"].contains ·.getAtomVal) then 1000
  else (after.ngen.idx - before.ngen.idx) / 20

/-- Each term, less what two elaborations of one text may number differently. -/
private def traceOf (infos : Infos) (env : Environment) : Array UInt64 :=
  let blank : Expr → Option Expr
    | .const name _ => some (mkConst (if isAuxiliary env name then .anonymous else name))
    | .fvar _ | .mvar _ | .sort _ => some (mkConst .anonymous)
    | term => if term.isAppOf ``sorryAx then some (mkConst ``sorryAx) else none
  infos.filterMap fun (context, info) => do
    let .ofTermInfo term := info | none
    return mixHash (hash term.stx.getKind) (hash ((instantiateMVarsCore context.mctx term.expr).1.replace blank))

private def goalsShown := 8

private def isAboutSorry (message : Message) : Bool := message.data.hasTag (· == `hasSorry)

private def notesOf (parsed : Parsed) (after : Command.State) (infos : Infos) (added : Array ConstantInfo) :
    IO (Array Note) := do
  let mut notes := parsed.errors
  for message in messagesOf after do
    if isAboutSorry message then continue
    let mut note ← Note.ofMessage message
    if note.message == untaggedSorryWarning then continue
    if !infos.isEmpty && note.isError && notes.size < goalsShown && !note.message.contains '⊢' then
      let earlier := notes.filter fun other =>
        other.isError && (other.line, other.column) == (note.line, note.column)
      let statement := match added.filter (!isAuxiliary after.env ·.name) with | #[one] => some one.type | _ => none
      let position := (parsed.input.fileMap.ofPosition message.pos).byteIdx
      let goals ← (goalsAt infos after.env statement position earlier.size).toBaseIO
      note := { note with goals := goals.toOption.getD #[] }
    notes := notes.push note
  return notes

private def run (session : Session) (parsed : Parsed) (before : Command.State) (manner : Manner) (stx : Syntax)
    (adjust : Command.Scope → Command.Scope) : IO Outcome := do
  let token ← IO.CancelToken.new
  session.alarm.set (some (manner.deadline, token))
  let lint := !manner.isStub && needsLinters before stx
  let linters ← Command.lintersRef.get
  unless lint do Command.lintersRef.set #[]
  let commandState := { before with
    scopes := adjust before.scopes.head! :: before.scopes.tail!
    infoState := { enabled := manner.withGoals || lint } }
  let action := Frontend.runCommandElabM <| withReader ({ · with cancelTk? := some token }) <|
    withLogging (Command.elabCommandTopLevel stx)
  let (_, result) ← IO.FS.withIsolatedStreams <| (action.run { inputCtx := parsed.input }).run
    { commandState, parserState := parsed.next, cmdPos := ⟨parsed.start⟩ } |>.toBaseIO
  Command.lintersRef.set linters
  session.alarm.set none
  -- An interrupted command logs no errors, so nothing of it may be used.
  if ← token.isSet then return { state := before, env := before.env, added := #[], work := { timedOut := true } }
  let after := (← IO.ofExcept result).2.commandState
  let added := addedConstants before.env after.env
  let infos := if manner.withGoals then infosOf after.infoState else #[]
  let work := {
    notes := ← notesOf parsed after infos added, effort := effortOf stx before after
    placeholders := ← placeholdersOf infos parsed.input.fileMap stx
    unproved := (messagesOf after).any isAboutSorry ||
      added.any fun info => (termsOf after.env info).any (·.hasSorry) }
  let state := withoutTasks { after with messages := {}, infoState := {}, traceState := {} }
  let trace := if escapesTheAudit stx then traceOf infos after.env else #[]
  return { state, env := after.env, added, work, trace }

def elaborate (session : Session) (parsed : Parsed) (before : Command.State) (manner : Manner) : IO Outcome := do
  let { stx, .. } := parsed
  if stx.isMissing then
    return { state := before, env := before.env, added := #[], work := { notes := parsed.errors } }
  if (stubOf? stx).isNone then return ← run session parsed before manner stx id
  let adjust (scope : Command.Scope) :=
    let quiet := (scope.opts.setBool `warningAsError false).setBool `warn.sorry false
    if manner.isStub then { scope with opts := quiet } else scope
  let kept (asTheorem : Bool) := keptAs? (.mkSimple (keptExample ++ manner.exampleId)) asTheorem stx
  let some definition := kept false | do
    let outcome ← run session parsed before manner stx adjust
    return { outcome with state.scopes := before.scopes }
  if manner.asWritten then
    let outcome ← run session parsed before manner stx id
    if outcome.failed then return { outcome with state := before }
  -- An example may use any section variable, so it is stated with them all.
  if let some claim := kept true then
    let outcome ← run session parsed before manner claim fun scope =>
      let opts := scope.opts.setBool `linter.unusedSectionVars false
      adjust (including { scope with opts } scope.varUIds.toList)
    if !outcome.declared.isEmpty || outcome.work.timedOut then return { outcome with state := before }
  return { ← run session parsed before manner definition adjust with state := before }

end Refold
