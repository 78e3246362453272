import Worker.Holes
import Worker.Protected

/-! A candidate beside its task: each of its commands is the task's next protected one, or else its own. -/

open Lean Elab

namespace Refold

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
  let rest := slice request.candidate parsed.stop request.candidate.utf8ByteSize
  let names := namesBeside first (isRequired first) parsed space rest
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
  let offences := (← offencesOf parsed state false).filter fun offence =>
    !repeated.any (·.node.structEq offence.node)
  let pairs := originals.foldl (· ++ ·.names) #[]
  if offences.isEmpty then
    if originals.isEmpty && first.names.any isDeclared then
      reject #[s!"changes {describe start first}, which is protected"]
    if Parser.isTerminalCommand parsed.stx || originals.isEmpty && names.any (request.required.contains ·.1) then
      reject #[s!"{describe start first} is missing, or has changed"]
  for (name, part) in names do
    let some (_, original) := pairs.find? (·.1 == name) | continue
    if parsed.errors.isEmpty && !original.hasMissing && !hasSameModifiers original part then
      reject #[s!"changes the attributes or the kind of `{name}`"]
  for step in originals do
    let isKept (part : Syntax) := (parts parsed.stx).any (·.structEq part)
    unless (lasting step.parsed.stx).all fun part => isProvable part || isKept part do
      reject #[s!"drops a command that stands before {describe start step}"]
  let exampleId := if originals.isEmpty then s!"added_{parsed.start}" else toString (first.before.examples + 1)
  let outcome ← write parsed state offences exampleId
  if Parser.isTerminalCommand parsed.stx then reject #[s!"{describe start first} is missing, or has changed"]
  unless (← closesOnlyOwn state outcome.state (isCandidate := true)) || first.isLast do
    reject #["closes a section or namespace of the task"]
  let isDefinition := pairs.any fun (_, part) => !isTheorem part && !isExample part
  let definitions := if isDefinition then originals else #[]
  let known ← definitions.foldlM (fun all step => (all ++ ·.written) <$> step.full) #[]
  guardAdded parsed.stx outcome known
  for step in definitions.filter fun _ => outcome.work.isSound do
    noteFillings step names
    requireCode (← step.full) outcome
  -- The other members of a `mutual` block are protected.
  for step in originals.filter fun step => outcome.work.isSound && step.names.size > 1 do
    let isProtected (name : Name) := pairs.any (·.1 == plainName name) && !request.required.contains (plainName name)
    if let some name := changedIn? (← step.full) outcome (outcome.written.filter isProtected) then
      reject #[s!"`{userName name}` is no longer declared as it is in the task"]
  -- Lean names an instance by what is there already, so a helper could take the name that is audited.
  if pairs.any (fun (_, part) => isNameless part && !isExample part) && outcome.work.isSound then
    if let some name := known.find? (!outcome.written.contains ·) then
      reject #[s!"takes the name `{userName name}` for something else"]
  -- A theorem that stands alone is taken to be noticeable, as it costs nothing and finding out would.
  let noticed := if reader.position < reader.text.utf8ByteSize || !start.skipped.isEmpty then originals else #[]
  let stated ← noticed.foldlM (fun all step => (all ++ ·.added) <$> step.statement) #[]
  let theorems := if noticed.isEmpty then #[] else outcome.declared.filter (· matches .thmInfo _)
  let unfoldable ← theorems.anyM (isUnfoldable outcome.env ·)
  let helpers := names.filterMap fun (name, part) => if pairs.any (·.1 == name) then none else declaredName? space part
  let noticeable := isNoticeable request.task space parsed.stx names originals stated outcome
  modify fun attempt => { attempt with
    hasAdded := attempt.hasAdded ||
      noticeable && ((lasting parsed.stx).size > pairs.size || isDefinition && !outcome.written.all known.contains)
    declared, helpers := attempt.helpers ++ helpers
    made.written := attempt.made.written.push (outcome, outcome.added.map (·.name))
    made.definitions := attempt.made.definitions ++ if isDefinition then #[outcome] else #[]
    report.unfoldable := attempt.report.unfoldable || unfoldable
    report.noticeable := attempt.report.noticeable || noticeable }
  return reader

/-- From here on, the candidate's text is elaborated for itself. -/
private def leaveTask (reader : Reader) (step : Step) (isNoticeable : Bool) : AttemptM Unit :=
  modify fun attempt =>
    let attempt := { attempt with report.noticeable := attempt.report.noticeable || isNoticeable }
    if attempt.state?.isSome then attempt else { attempt with
      state? := step.before.state, skipped := reader.skipped, blocked := step.before.blocked
      report.since := reader.position, report.inDoubt := step.before.inDoubt }

def attemptBeside (start : Reader) : AttemptM Unit := do
  let request@{ candidate, required, .. } ← (← read).request.get
  let mut reader := start
  repeat
    let { input, cursor, state?, declared, report, .. } ← get
    let (position, left) := (cursor.pos.byteIdx, candidate.utf8ByteSize - cursor.pos.byteIdx)
    -- Lean's parser minds columns, so the same text elsewhere on its line may be another command.
    let isAligned := (input.fileMap.toPosition cursor.pos).column == reader.column
    let isRestSame := isAligned && left == reader.text.utf8ByteSize - reader.position && left ≤ request.sameSuffix
    if isRestSame && required.all declared.contains && !(request.exact && report.work.isSound) then break
    let step ← reader.peek
    let isRequired := step.names.any (required.contains ·.1)
    let stop := position + step.text.utf8ByteSize
    let isKnown := state?.isNone && position == reader.position && stop + lookahead ≤ request.samePrefix
    if !isKnown || isRequired then
      let state := state?.getD step.before.state
      let parsed ← parse input state cursor
      let isParsed := parsed.errors.isEmpty && step.parsed.errors.isEmpty
      let isSame := isAligned && parsed.stop == stop && slice candidate position stop == step.text ||
        isParsed && parsed.stx.structEq step.parsed.stx && !hasWord parsed.stx ["#guard_msgs"]
      let runsDocs := state.scopes.head!.opts.getBool `doc.verso || hasWord parsed.stx ["verso"]
      let isAlike := isSame || isParsed && !runsDocs && isSameCommand parsed.stx step.parsed.stx
      if isRequired || !isSame then
        leaveTask reader step (isNoticeable := !isRequired && (isAlike || isKind step.parsed.stx "moduleDoc"))
      if isRequired || !isAlike then
        reader ← if isKind step.parsed.stx "moduleDoc" then pure (reader.past step) else takeOwn reader parsed state
        continue
      if (← get).state?.isSome then takeProtected reader step parsed state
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
  let { state?, helpers, report, .. } ← get
  let mayClash := report.work.isSound && !helpers.isEmpty && reader.position < reader.text.utf8ByteSize
  let noticeable ← pure report.noticeable <||> pure mayClash <&&> reader.wantsAny helpers
  let isSame := state?.isNone
  amend fun report =>
    { report with noticeable, through := reader.position, since := if isSame then reader.position else report.since }

end Refold
