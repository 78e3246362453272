import Worker.Attempt
import Worker.Interface

/-! A protected command that comes after something of the candidate's own: it must go as it does in the task. -/

open Lean Elab

namespace Refold

def describe (reader : Reader) (step : Step) : String :=
  match step.names[0]? with
  | some (name, _) => s!"`{name}`"
  | none => s!"the `{keywordOf step.parsed.stx}` at line {(reader.input.fileMap.toPosition ⟨reader.position⟩).line}"

/-- What is open, or was: the filled holes and the declarations with a `sorry` that these constants rest on. -/
private def openUnder (env : Environment) (names : Array Name) (memo? : Option (IO.Ref (Table Name (Array Name)))) :
    AttemptM (Array Name) := do
  let ({ imports, .. }, { filled, .. }, memo) := (← read, ← get, ← memo?.getDM (IO.mkRef {}))
  let own (name : Name) : IO (Option (Array Name)) := do
    let some info := env.constants.map₂.find? name
      | return (((← imports.axiomsOf? name).getD #[]).filter (· == ``sorryAx) : Array Name)
    if filled.contains name then return #[name]
    if (termsOf env info).any (·.hasSorry) then return #[if isAuxiliary env name then ``sorryAx else name]
    return if info matches .axiomInfo _ || info.isUnsafe || info.isPartial then some #[] else none
  names.foldlM (fun all name => union all <$> axiomsIn env memo own name) #[]

/-- A definition that can be run in the task still can, unless that depends on what fills a hole. -/
def requireCode (task outcome : Outcome) : AttemptM Unit := do
  for name in task.written.filter fun name => isNoncomputable outcome.env name && !isNoncomputable task.env name do
    unless task.failed || (← openUnder outcome.env #[name] none).any (← get).filled.contains do
      reject #[s!"makes `{userName name}` noncomputable"]

/-- What the audit cannot tell of a protected command that has passed. -/
private def requireUnchanged (reader : Reader) (step : Step) (outcome : Outcome) : AttemptM Unit := do
  if escapesTheAudit step.parsed.stx then
    if outcome.trace != (← step.shown).trace then
      throw { objections := #[s!"{describe reader step} no longer means what it does in the task"], spent := true }
  let task ← reader.outcome step
  requireCode task outcome
  -- With proofs skipped there is no telling what rests on a `sorry`.
  unless reader.skipped.isEmpty && !task.failed do return
  let { filled, opened, .. } ← get
  let now := (← openUnder outcome.env outcome.written opened).filter (!filled.contains ·)
  unless now.isEmpty do
    unless now.all (← openUnder task.env task.written none).contains do
      reject #[s!"makes {describe reader step} rest on a declaration that is not proved"]

/-- Each error's line, and the first line of its message, without spaces and numbers. -/
private def faultsOf (parsed : Parsed) (outcome : Outcome) : Array (List Char) :=
  let map := parsed.input.fileMap
  let start (line : Nat) := (map.ofPosition ⟨line, 0⟩).byteIdx
  (outcome.work.notes.filter (·.isError)).map fun note =>
    let said := slice map.source (start note.line) (start (note.line + 1)) ++ (note.message.splitOn "\n").head!
    said.toList.filter fun c => !c.isWhitespace && !c.isDigit

/--
Whether a command that fails is only as broken as in the task. One that rests on a filled hole is a test of it,
and must pass. Where a definition's proofs were mended and nothing was added, an error may have moved.
-/
private def failsAsBefore (step : Step) (parsed : Parsed) (outcome : Outcome) : AttemptM Bool := do
  let (task, { filled, made, hasAdded, .. }) := (← step.full, ← get)
  if !task.failed then return false
  if filled.isEmpty && (task.work.timedOut || !made.definitions.isEmpty && !hasAdded) then return true
  let tested ← openUnder outcome.env (mentions (outcome.trace ++ outcome.added.map (·.type)).toList) none
  return !tested.any filled.contains && outcome.work.timedOut == task.work.timedOut &&
    ((faultsOf step.parsed task).foldl (·.erase ·) (faultsOf parsed outcome)).isEmpty

def takeProtected (reader : Reader) (step : Step) (parsed : Parsed) (state : Command.State) : AttemptM Unit := do
  let session ← read
  let { report, blocked, filled, .. } ← get
  unless step.isLast || state.scopes.head!.currNamespace == step.before.state.scopes.head!.currNamespace do
    reject #[s!"moves {describe reader step} to another namespace"]
  if (← get).own.swaysTests && hasWord parsed.stx ["#guard", "#guard_expr", "#guard_msgs"] then
    reject #[s!"adds an instance or a notation that could sway {describe reader step}"]
  let exampleId := toString (step.before.examples + 1)
  let stub? := stated session parsed state exampleId blocked
  let outcome ← (stub?.filter fun _ => !report.work.isSound).getD do
    let isTraced := escapesTheAudit parsed.stx || !filled.isEmpty
    let manner : Manner := { deadline := ← session.deadline, exampleId, blocked, isTraced, withGoals := isTraced }
    orStated (← elaborate session parsed state manner) stub?
  modify fun attempt => { attempt with
    state? := outcome.state, blocked := outcome.blocked, made.others := attempt.made.others.push outcome
    isUnsure := attempt.isUnsure || !reader.skipped.isEmpty && report.noticeable }
  unless ← closesOnlyOwn state outcome.state (isCandidate := false) do
    reject #[s!"leaves a section open, which {describe reader step} would close"]
  unless report.work.isSound do return
  if ← pure !outcome.failed <||> failsAsBefore step parsed outcome then
    if !outcome.failed then requireUnchanged reader step outcome
    if let some name := changedIn? (← reader.outcome step) outcome then
      reject #[s!"`{userName name}` is no longer declared as it is in the task"]
    return
  let place := parsed.input.fileMap.toPosition ⟨parsed.start⟩
  let late : Note := { line := place.line, column := place.column, message := "ran out of time" }
  amend fun report => { report with
    elsewhere := report.elsewhere ++ if outcome.work.timedOut then #[late] else outcome.work.notes.filter (·.isError)
    inDoubt := report.inDoubt || !reader.skipped.isEmpty }

end Refold
