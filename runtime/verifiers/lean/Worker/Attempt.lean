import Worker.Export
import Worker.Footprint
import Worker.Guard

/-!
Elaborating a candidate beside its task. Each of its commands is one of the task's protected commands, in
order, or else its own. This finds errors and refuses what is plainly wrong, but passes nothing: it only
hands terms to the audit.
-/

open Lean Elab

namespace Refold

structure Attempt where
  input : Parser.InputContext
  cursor : Parser.ModuleParserState
  /-- `none` while the candidate has said only what the task says, so that the task's states serve. -/
  state? : Option Command.State := none
  report : Report := { footprint := some #[] }
  made : Made := {}
  /-- The names that it has declared, as `required` spells them. -/
  declared : Array String := #[]
  own : Own := {}
  /-- The section variables that it has added. -/
  variables : List Name := []
  /-- One time limit serves all of a candidate's own commands. -/
  spent : Nat := 0

/-- It fails with the report, when there is no use in going on. -/
abbrev AttemptM := ReaderT Session (StateRefT Attempt (ExceptT Report IO))

private def amend (change : Report → Report) : AttemptM Unit :=
  modify fun attempt => { attempt with report := change attempt.report }

private def reject (objections : Array String) : AttemptM α := throw { objections }

private def offencesOf (parsed : Parsed) (state : Command.State) (withTypes : Bool) : AttemptM (Array Offence) :=
  return offencesIn withTypes ((← get).own.after parsed.stx) state.scopes.head!.opts parsed.stx

/-- Elaborates one of the candidate's own commands, unless it does not parse or it holds an offence. -/
private def write (parsed : Parsed) (state : Command.State) (offences : Array Offence) (exampleId : String)
    (counts := true) : AttemptM Outcome := do
  let session ← read
  let request ← session.request.get
  let isGuarded := request.guard != "off"
  if isGuarded && !offences.isEmpty then reject (offences.map (·.reason))
  if isGuarded && !parsed.errors.isEmpty then
    let work := { notes := parsed.errors, placeholders := ← placeholdersOf #[] parsed.input.fileMap parsed.stx }
    throw { work := (← get).report.work ++ work }
  if losesAnExample parsed.stx && !hasWord parsed.stx ["#guard_msgs"] && parsed.errors.isEmpty then
    reject #["has an example in a `mutual` block or before `in`, where it cannot be audited"]
  let began ← IO.monoMsNow
  let deadline := (← session.deadline) - (← get).spent
  let outcome ← elaborate session parsed state { deadline, withGoals := true, withoutKernel := !request.exact, asWritten := true, exampleId, ownVariables := (← get).variables }
  if outcome.work.timedOut then throw { work := outcome.work }
  let work := if counts then outcome.work else { notes := outcome.work.notes }
  let took := (← IO.monoMsNow) - began
  let variables := if keywordOf parsed.stx == "variable" && !request.task.isEmpty then
    outcome.state.scopes.head!.varUIds.toList.drop state.scopes.head!.varUIds.size else []
  modify fun attempt => { attempt with
    cursor := parsed.next, state? := outcome.state, spent := attempt.spent + took
    variables := variables ++ attempt.variables
    own := { attempt.own.after parsed.stx with words := attempt.own.words ++ outcome.declared.map (lastComponent ·.name) }
    report.work := attempt.report.work ++ work, report.spent := attempt.report.spent || !offences.isEmpty }
  return outcome

/-- Guards the constants that a declaration of the candidate's has added, but for those that the task has. -/
private def guardAdded (stx : Syntax) (outcome : Outcome) (known : Array Name := #[]) : AttemptM Unit := do
  if (← (← read).request.get).guard == "off" || !(parts stx).any isProvable then return
  let added := outcome.added.filter fun info => isWritten outcome.env info.name && !known.contains info.name
  if let some objection := added.findSome? objectionToAdded? then reject #[objection]

/-- A candidate with no task: every command is its own. -/
def attemptAlone (first : Command.State) : AttemptM (Array Step) := do
  let request ← (← read).request.get
  let mut (pending, node) := (request.required, ({ id := 0, state := first } : Node))
  repeat
    let { input, cursor, state?, made, .. } ← get
    let state := state?.getD first
    let parsed ← parse input state cursor
    if isKind parsed.stx "exit" then reject #["stops Lean with `#exit`"]
    let names := (namesIn node state.scopes.head!.currNamespace parsed.stx).map (·.1)
    let isNamed (wanted : String) := names.any fun name => name == wanted || name.endsWith ("." ++ wanted)
    let counts := request.required.isEmpty || request.required.any isNamed
    let outcome ← write parsed state (← offencesOf parsed state true) (toString made.written.size) counts
    guardAdded parsed.stx outcome
    pending := pending.filter (!isNamed ·)
    node := node.counting parsed.stx
    -- An axiom that nothing uses harms nothing.
    let isAssumed := request.required.isEmpty && keywordOf parsed.stx == "axiom"
    if counts && !isAssumed then
      modify ({ · with made.written := made.written.push (outcome, outcome.added.map (·.name)) })
    if Parser.isTerminalCommand parsed.stx then break
  unless pending.isEmpty do reject (pending.map (s!"`{·}` was not declared"))
  return #[]

private def describe (reader : Reader) (step : Step) : String :=
  match step.names[0]? with
  | some (name, _) => s!"`{name}`"
  | none => s!"the `{keywordOf step.parsed.stx}` at line {(reader.input.fileMap.toPosition ⟨reader.position⟩).line}"

/-- Everything that a declaration says of itself, but for its statement and what cannot matter to its users. -/
private def hasSameModifiers (original part : Syntax) : Bool :=
  let said (part : Syntax) :=
    let modifiers := (modifiersOf part).getArgs.filter fun modifier =>
      modifier.getNumArgs > 0 && !["docComment", "noncomputable", "nonrec"].any (isKind modifier[0])
    let kind := if isTheorem part then mkAtom "theorem" else mkAtom (keywordOf part)
    let priority := if keywordOf part == "instance" then #[(coreOf part)[0], (coreOf part)[2]] else #[]
    let derived := if keywordOf part == "def" then #[(coreOf part)[4]] else #[]
    mkNullNode (modifiers.push kind ++ priority ++ derived)
  (said original).structEq (said part)

/-- The candidate's names for a command. One with no name is the required one, unless that is still to come. -/
private def namesBeside (step : Step) (isRequired : Bool) (parsed : Parsed) (space : Name) (rest : String) :
    Array (String × Syntax) :=
  (namesIn step.before space parsed.stx).map fun (name, part) =>
    let isLater (original : Syntax) := !(signatureOf part).structEq (signatureOf original) &&
      (rest.splitOn (((signatureOf original).reprint.getD "?").splitOn "\n").head!).length > 1
    let original? := (step.names.find? (·.1 == name)).filter fun (_, original) => isRequired && !isLater original
    (if isNameless part && original?.isNone then s!"added {parsed.start}" else name, part)

/-- Takes a command that is not the task's next protected one. Gives the reader past what it stands for. -/
private def takeOwn (start : Reader) (parsed : Parsed) (state : Command.State) : AttemptM Reader := do
  let request ← (← read).request.get
  let isRequired (step : Step) := step.names.any (request.required.contains ·.1)
  let (first, space) := (← start.peek, state.scopes.head!.currNamespace)
  let names := namesBeside first (isRequired first) parsed space (slice request.candidate parsed.stop request.candidate.utf8ByteSize)
  let isDeclared (name : String × Syntax) := names.any (·.1 == name.1)
  let declared := (← get).declared ++ names.map (·.1)
  let mut (reader, originals) := (start, #[])
  while !(originals.size > 0 && request.required.all declared.contains && reader.position > start.position) do
    let step ← reader.peek
    unless isRequired step && step.names.any isDeclared do break
    originals := originals.push step
    unless step.names.all (declared.contains ·.1) do break
    reader := (← reader.pastWhole step).1
  -- Of what the guard refuses, the candidate may repeat what the task has outside the proofs of theorems.
  let repeated := originals.foldl (init := #[]) fun all step =>
    all ++ offencesIn false {} state.scopes.head!.opts ((stubOf? step.parsed.stx).getD step.parsed.stx)
  let offences := (← offencesOf parsed state false).filter fun offence => !repeated.any (·.node.structEq offence.node)
  let pairs := originals.foldl (· ++ ·.names) #[]
  if offences.isEmpty then
    if originals.isEmpty && first.names.any isDeclared then reject #[s!"changes {describe start first}, which is protected"]
    if Parser.isTerminalCommand parsed.stx || originals.isEmpty && names.any (request.required.contains ·.1) then
      reject #[s!"{describe start first} is missing, or has changed"]
  for (name, part) in names do
    if parsed.errors.isEmpty && pairs.any fun (other, original) => other == name && !original.hasMissing && !hasSameModifiers original part then
      reject #[s!"changes the attributes or the kind of `{name}`"]
  for step in originals do
    let isKept (part : Syntax) := (parts parsed.stx).any (·.structEq part)
    if (parts step.parsed.stx).any fun part => ["attribute", "#guard_msgs"].contains (keywordOf part) && !isKept part then
      reject #[s!"drops a command that stands before {describe start step}"]
  let exampleId := if originals.isEmpty then s!"added_{parsed.start}" else toString (first.before.examples + 1)
  let outcome ← write parsed state offences exampleId
  if Parser.isTerminalCommand parsed.stx then reject #[s!"{describe start first} is missing, or has changed"]
  let isDefinition := pairs.any fun (_, part) => !isTheorem part && !isExample part
  let known ← if isDefinition then originals.foldlM (fun all step => (all ++ ·.written) <$> step.full) #[] else pure #[]
  guardAdded parsed.stx outcome known
  -- Lean names an instance by what is there already, so a helper could take the name that is audited.
  if pairs.any (fun (_, part) => isNameless part && !isExample part) && outcome.work.isSound then
    if let some name := known.find? (!outcome.written.contains ·) then reject #[s!"takes the name `{userName name}` for something else"]
  let unfoldable := if originals.isEmpty then #[] else (outcome.declared.filter isUnfoldable).map (lastComponent ·.name)
  modify fun attempt => { attempt with
    declared
    made.written := attempt.made.written.push (outcome, outcome.added.map (·.name))
    made.definitions := attempt.made.definitions ++ if isDefinition then #[outcome] else #[]
    report.unfoldable := attempt.report.unfoldable ++ unfoldable
    report.inDoubt := attempt.report.inDoubt || first.before.doubts parsed.stx outcome
    report.footprint := return (← attempt.report.footprint) ++ (← footprintOf space parsed.stx names pairs outcome) }
  return reader

/-- Takes a protected command that comes after something of the candidate's own. -/
private def takeProtected (reader : Reader) (step : Step) (parsed : Parsed) (state : Command.State) : AttemptM Unit := do
  let session ← read
  let { report, .. } ← get
  let (exampleId, ownVariables) := (toString (step.before.examples + 1), (← get).variables)
  let stub? := stated session parsed state exampleId ownVariables
  let outcome ← (stub?.filter fun _ => !report.work.isSound).getD do
    let manner : Manner := { deadline := ← session.deadline, withGoals := escapesTheAudit parsed.stx, asWritten := true, exampleId, ownVariables }
    orStated (← elaborate session parsed state manner) stub?
  modify fun attempt => { attempt with state? := outcome.state, made.others := attempt.made.others.push outcome }
  if report.work.isSound && !outcome.failed then
    if escapesTheAudit parsed.stx then
      if outcome.trace != (← step.shown).trace then
        throw { objections := #[s!"{describe reader step} no longer means what it does in the task"], spent := true }
    if let some name := (← reader.outcome step).written.find? (!outcome.written.contains ·) then
      reject #[s!"`{userName name}` is no longer declared by the task's own text"]
  if report.work.isSound && outcome.failed then
    if (← step.full).failed then return
    let place := parsed.input.fileMap.toPosition ⟨parsed.start⟩
    let late : Note := { line := place.line, column := place.column, message := "ran out of time" }
    let errors := if outcome.work.timedOut then #[late] else outcome.work.notes.filter (·.isError)
    amend fun report => { report with elsewhere := report.elsewhere ++ errors, inDoubt := !reader.skipped.isEmpty }

def attemptBeside (start : Reader) : AttemptM (Array Step) := do
  let request@{ candidate, required, .. } ← (← read).request.get
  let mut (reader, skipped) := (start, #[])
  repeat
    let { input, cursor, state?, declared, report, .. } ← get
    let (position, left) := (cursor.pos.byteIdx, candidate.utf8ByteSize - cursor.pos.byteIdx)
    let isRestSame := left == reader.text.utf8ByteSize - reader.position && left ≤ request.sameSuffix
    if isRestSame && required.all declared.contains && !(request.exact && report.work.isSound) then break
    let step ← reader.peek
    let isRequired := step.names.any (required.contains ·.1)
    let stop := position + step.text.utf8ByteSize
    let isKnown := state?.isNone && position == reader.position && stop + lookahead ≤ request.samePrefix
    if !isKnown || isRequired then
      let state := state?.getD step.before.state
      let parsed ← parse input state cursor
      let hasSameDocs := !state.scopes.head!.opts.getBool `doc.verso || parsed.stx.structEq step.parsed.stx
      let isSame := parsed.stop == stop && slice candidate position stop == step.text ||
        parsed.errors.isEmpty && step.parsed.errors.isEmpty && isSameCommand parsed.stx step.parsed.stx && hasSameDocs
      if isRequired || !isSame then
        if isKind step.parsed.stx "moduleDoc" && !isRequired then
          reader := reader.past step
        else
          if state?.isNone then
            skipped := reader.skipped
            amend ({ · with since := reader.position })
          reader ← takeOwn reader parsed state
        continue
      if state?.isSome then takeProtected reader step parsed state
      modify ({ · with cursor := parsed.next })
    else
      modify ({ · with cursor := { step.parsed.next with pos := ⟨stop⟩ } })
    reader := reader.past step
    if step.isLast then
      let rest (text : String) (start : Nat) := slice text start text.utf8ByteSize
      unless rest candidate (← get).cursor.pos.byteIdx == rest reader.text reader.position do
        reject #["changes the text after `#exit`, which is protected"]
      break
  if let some name := required.find? (!(← get).declared.contains ·) then
    throw { badName := s!"no declaration with a proof is named `{name}`" }
  let isSame := (← get).state?.isNone
  amend fun report => { report with through := reader.position, since := if isSame then reader.position else report.since }
  return skipped

/-- The report, and the terms of a candidate that has passed so far. -/
def attempt (session : Session) (input : Parser.InputContext) (cursor : Parser.ModuleParserState)
    (walk : AttemptM (Array Step)) : IO (Report × ByteArray) := do
  match ← ((walk.run session).run { input, cursor }).run with
  | .error report => return (report, {})
  | .ok (skipped, { report, made, .. }) =>
    return (report, ← if report.work.isSound && !report.inDoubt then made.export skipped else pure {})

end Refold
