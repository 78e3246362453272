import Worker.Doubts
import Worker.Examples

/-! Parsing one command, and elaborating it under a deadline. -/

open Lean Elab

namespace Refold

/-- What a process keeps for its life, and what it is being asked. -/
structure Session where
  imports : Imports
  request : IO.Ref Request
  /-- A deadline in milliseconds, and what the watchdog does when it passes. -/
  alarm : IO.Ref (Option (Nat × IO Unit))
  lastSignOfLife : IO.Ref Nat

def startWatchdog : IO (IO.Ref (Option (Nat × IO Unit))) := do
  let alarm ← IO.mkRef none
  discard <| IO.asTask (prio := .dedicated) do
    repeat
      IO.sleep 100
      if let some (deadline, (cancel : IO Unit)) ← alarm.get then
        if (← IO.monoMsNow) ≥ deadline then cancel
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

structure Outcome where
  state : Command.State
  /-- Holds `added`. For an example, which leaves nothing behind, it is not the state's. -/
  env : Environment
  added : Array ConstantInfo
  work : Work
  /-- What each of its terms came to, in order, if it was elaborated with goals, and escapes the audit or was traced. -/
  trace : Array Expr := #[]
  /-- The constants so far that may not compute, as they rest on a skipped proof. -/
  blocked : NameSet
  inDoubt := false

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
  isTraced := false
  isStub := false
  /-- Names the constant that an example is kept as. -/
  exampleId : String := "0"
  blocked : NameSet := {}

/-- Linters are costly, and matter only where a warning can become an error, or for `attribute … in`. -/
private def needsLinters (state : Command.State) (stx : Syntax) : Bool :=
  state.scopes.head!.opts.getBool `warningAsError || hasWord stx ["#guard_msgs", "warningAsError", "attribute"]

/-- How many variables the elaborator made. Unlike heartbeats, it does not depend on what is cached. -/
private def effortOf (stx : Syntax) (before after : Command.State) (infos : Infos) : Nat :=
  -- Library search is the exception: it builds its index as it goes.
  if has stx (["exact?", "exact?%", "apply?", "rw?", "try?", "hint", "observe"].contains ·.getAtomVal) then 1000
  else
    let inThreads := infos.foldl (init := 0) fun most (context, _) =>
      if context.ngen.namePrefix == before.ngen.namePrefix then most else max most context.ngen.idx
    (after.ngen.idx - before.ngen.idx + inThreads) / 20

/-- A term, less what two elaborations of one text may number differently. -/
private partial def blanked (env : Environment) : Expr → Expr := Expr.replace fun
  | .const name _ => some (mkConst (if isAuxiliary env name then .anonymous else name))
  | .fvar _ | .mvar _ | .sort _ => some (mkConst .anonymous)
  | .mdata _ inner => some (blanked env inner)
  | term => if term.isAppOf ``sorryAx then some (mkConst ``sorryAx) else blanked env <$> unplaced? term

private def traceOf (infos : Infos) (env : Environment) (added : Array ConstantInfo) : Array Expr :=
  let written := infos.filterMap fun (context, info) => do
    let .ofTermInfo term := info | none
    guard (!term.stx.isOfKind numLitKind || (term.stx.getHeadInfo matches .original ..))
    return (instantiateMVarsCore context.mctx term.expr).1
  let code := added.filter fun info => info.isUnsafe || info.isPartial
  (code.foldl (fun all info => all ++ (termsOf env info).toArray) written).map (blanked env)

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

private def unchanged (state : Command.State) (manner : Manner) (work : Work) : Outcome :=
  { state, env := state.env, added := #[], work, blocked := manner.blocked }

/-- The state after a command and all its threads, unless it was cancelled: then it logs no errors. -/
private def stateAfter? (session : Session) (parsed : Parsed) (before : Command.State) (manner : Manner)
    (stx : Syntax) : IO (Option Command.State) := do
  let token ← IO.CancelToken.new
  session.alarm.set (some (manner.deadline, token.set))
  let lint := !manner.isStub && needsLinters before stx
  let linters ← Command.lintersRef.get
  unless lint do Command.lintersRef.set #[]
  let commandState := { before with infoState := { enabled := manner.withGoals || lint } }
  let action := Frontend.runCommandElabM <| withReader ({ · with cancelTk? := some token }) <|
    withLogging (Command.elabCommandTopLevel stx)
  let (_, result) ← IO.FS.withIsolatedStreams <| (action.run { inputCtx := parsed.input }).run
    { commandState, parserState := parsed.next, cmdPos := ⟨parsed.start⟩ } |>.toBaseIO
  if let .ok (_, { commandState, .. }) := result then
    session.alarm.set (some (manner.deadline, do token.set; cancelTasks commandState))
    discard (IO.lazyPure fun _ => messagesOf commandState)
  Command.lintersRef.set linters
  session.alarm.set none
  if ← token.isSet then return none
  return (← IO.ofExcept result).2.commandState

private def run (session : Session) (parsed : Parsed) (before : Command.State) (manner : Manner) (stx : Syntax) :
    IO (Outcome × Infos) := do
  let some after ← stateAfter? session parsed before manner stx
    | return (unchanged before manner { timedOut := true }, #[])
  let added := addedConstants before.env after.env
  let infos := if manner.withGoals then infosOf after else #[]
  let work : Work := {
    notes := ← notesOf parsed after infos added, effort := effortOf stx before after infos
    placeholders := ← placeholdersOf infos parsed.input.fileMap stx
    unproved := (messagesOf after).any isAboutSorry ||
      added.any fun info => (termsOf after.env info).any (·.hasSorry) }
  let state := withoutTasks { after with messages := {}, infoState := {}, traceState := {} }
  let trace := if manner.isTraced || escapesTheAudit stx then traceOf infos after.env added else #[]
  let hasThreads := before.scopes.head!.opts.getBool `Elab.async
  let failed := work.notes.any (·.isError)
  let inDoubt := (manner.withGoals || failed) && (namesAuxiliary stx || !hasThreads && needsItsThread stx added ||
    meetsSkipped manner.blocked after.env added infos (isMereFailure := failed && !hasWord stx ["kernel", "decide!"]))
  let blocked ← blockedAfter manner.blocked after.env added manner.isStub
  return ({ state, env := after.env, added, work, trace, blocked, inDoubt }, infos)

private def adjusted (state : Command.State) (change : Command.Scope → Command.Scope) : Command.State :=
  { state with scopes := change state.scopes.head! :: state.scopes.tail! }

/-- An example's statement as a theorem, with all the section variables, since its proof may use any. -/
private def claim? (session : Session) (parsed : Parsed) (before : Command.State) (manner : Manner)
    (name : String) : IO (Option Outcome) := do
  let some claim := stubOf? parsed.stx >>= claimOf? (.mkSimple name) | return none
  let before := adjusted before fun scope =>
    including { scope with opts := scope.opts.setBool `linter.unusedSectionVars false } scope.varUIds.toList
  let (outcome, _) ← run session parsed before manner claim
  return if outcome.declared.isEmpty then none else outcome

private def elaborateExample (session : Session) (parsed : Parsed) (before : Command.State) (manner : Manner) :
    IO Outcome := do
  let (name, scope) := (keptExample ++ manner.exampleId, before.scopes.head!)
  if manner.isStub then
    if let some outcome ← claim? session parsed before manner name then return outcome
  let (outcome, infos) ← run session parsed before { manner with withGoals := true } parsed.stx
  let some (source, made) := forgotten? before.env infos
    | if outcome.failed then return outcome else throw (IO.userError "Lean kept no record of an example")
  let stated? ← if scope.varUIds.isEmpty then pure none
    else claim? session parsed before { deadline := manner.deadline, isStub := true } (name ++ "'")
  let (base, statement?) := (stated?.elim before.env (·.env), stated?.bind (·.declared[0]?.map (·.type)))
  let kept := mkPrivateName before.env (.str scope.currNamespace name)
  let env ← keep base source made kept scope.varUIds.size statement?
  let added := addedConstants base env
  let unproved := outcome.work.unproved || added.any fun info => (termsOf env info).any (·.hasSorry)
  let inDoubt := outcome.inDoubt || meetsSkipped manner.blocked env added (infos.extract 0 1)
  return { outcome with env, added, inDoubt, work.unproved := unproved }

def elaborate (session : Session) (parsed : Parsed) (before : Command.State) (manner : Manner) : IO Outcome := do
  let { stx, .. } := parsed
  if stx.isMissing then return unchanged before manner { notes := parsed.errors }
  if (stubOf? stx).isNone then return (← run session parsed before manner stx).1
  let state := adjusted before fun scope =>
    let quiet := (scope.opts.setBool `warningAsError false).setBool `warn.sorry false
    let faithful := if hasLocalDefinitions stx then withThreads scope.opts else scope.opts
    { scope with opts := if manner.isStub then quiet else faithful }
  if isOneExample stx then
    return { ← elaborateExample session parsed state manner with state := before, blocked := manner.blocked }
  return { (← run session parsed state manner stx).1 with state.scopes := before.scopes }

end Refold
