import Worker.File

/-!
The decision. It runs in a process that has never elaborated a candidate: the task's meaning comes from its
own reading of the task, and of the candidate it has only terms, which it checks again from the imports up.
-/

open Lean

namespace Refold

/-- The constant that a declaration makes. One with no name has the shortest. -/
def Outcome.constantFor? (outcome : Outcome) (name : String) (part : Syntax) : Option ConstantInfo :=
  if isNameless part then (outcome.declared.qsort (·.name.getNumParts < ·.name.getNumParts))[0]?
  else outcome.added.find? (plainName ·.name == name)

/-- The task's own word that something is an axiom. Lean also makes one of a declaration that it refuses,
and of a native evaluation. -/
def Step.axioms (step : Step) (outcome : Outcome) : Array Name :=
  let mayBeRefused (part : Syntax) := isProvable part || isKind part "guardMsgsCmd"
  if outcome.failed || (parts step.parsed.stx).any mayBeRefused then #[]
  else ((outcome.declared.filter (· matches .axiomInfo _)).map (·.name)).filter fun name =>
    !looksInternal name || step.names.any (·.1 == plainName name)

/-- A required definition with its recursion as written, which may not terminate yet. -/
def Step.asWritten (step : Step) (session : Session) : IO Outcome := do
  let parsed := { step.parsed with stx := Refold.asWritten step.parsed.stx }
  elaborate session parsed step.before.state { deadline := ← session.deadline }

/-- With no `declared`, only the standard axioms count. -/
def objectionTo? (imports : Imports) (env : Environment) (declared : Option (Array Name)) (name : Name) :
    IO (Option String) := do
  if standardAxioms.contains name && !isLocal env name then return none
  if name == ``sorryAx then return "rests on a declaration that is not proved (`sorryAx`)"
  if let some declared := declared then
    let isDeclared ← if isLocal env name then pure (declared.contains name) else imports.declares name
    if isDeclared then return none
  return s!"rests on the axiom `{userName name}`"

structure Finding where
  agreed : Agreed := {}
  fillable : NameSet := {}
  /-- The constants that must be proved, and the axioms that the task declares. -/
  required : Array Name := #[]
  axioms : Array Name := #[]

abbrev AuditM := StateT Finding (ExceptT String IO)

private def requireSame (task : Outcome) (candidate : Environment) (name : Name) (label := userName name) :
    AuditM Unit := do
  let { agreed, fillable, .. } ← get
  match ← ((agrees name name).run { task := task.env, candidate, fillable } |>.run agreed).run with
  | .ok (_, agreed) => modify ({ · with agreed })
  | .error culprit =>
    throw s!"`{if culprit == name then label else userName culprit}` no longer means what it does in the task"

private def compareRequired (session : Session) (step : Step) (required : Array String) (candidate : Environment)
    (outcome : Outcome) : AuditM Unit := do
  let mut declared := #[]
  for (name, part) in step.names do
    let some info := outcome.constantFor? name part | throw s!"Lean cannot read `{name}` in the task"
    unless isLocal candidate info.name do throw s!"`{name}` was not declared"
    -- Members of a `mutual` block may share one term, in which their holes cannot be told apart.
    unless required.contains name || (placeholdersIn part).isEmpty do throw s!"`{name}` must be required too"
    declared := declared.push (name, info.name)
  let others := declared.filterMap fun (name, constant) => if required.contains name then none else some constant
  let own := outcome.added.filter fun info => !others.any (·.isPrefixOf info.name)
  modify fun found => { found with
    fillable := own.foldl (·.insert ·.name) found.fillable
    required := found.required ++ (declared.map (·.2)).filter (!others.contains ·) }
  -- What a definition declares in passing counts too, even if it does not use it.
  let isProof := step.names.all (isTheorem ·.2) || outcome.isProof && step.names.size == 1
  let inner := outcome.declared.filter fun info =>
    !isProof && isWritten outcome.env info.name && !declared.any (·.2 == info.name)
  let compared := declared ++ inner.map fun info => (userName info.name, info.name)
  -- The recursion as written says what a definition is only if it terminates.
  let isFixpoint (_ : Unit) := has step.parsed.stx (lastComponent ·.getKind |>.endsWith "Fixpoint") ||
    (compared.filterMap (candidate.constants.find? ·.2)).any fun info => (mentions (termsOf candidate info)).any
      fun used => (`Lean.Order).isPrefixOf used || lastComponent used == "mutual"
  for (label, name) in compared do
    try requireSame outcome candidate name label catch objection =>
      if step.stub?.isSome || isFixpoint () then throw objection
      try requireSame (← step.asWritten session) candidate name label catch _ => throw objection

/-- A sketch is given up at a command that fails in it, or that names a theorem that it has omitted. -/
private def requireSketched (reader : Reader) (step : Step) (outcome : Outcome) : AuditM Unit := do
  let some omitted := step.before.omitted? | return
  let read := ((stubOf? step.parsed.stx).filter fun _ => reader.skips step).getD step.parsed.stx
  let used := read.rewriteBottomUp fun node => if isKind node "declId" then .missing else node
  if outcome.failed || has used (·.getId.components.any omitted.contains) then throw "the sketch does not do"

/--
The candidate must have the required constants, and all that follow text of its own. Each constant of the task
that it has must mean the same.
-/
private partial def compareFile (start : Reader) (request : Request) (candidate : Environment) : AuditM Unit := do
  let mut (reader, pending) := (start, request.required)
  while !pending.isEmpty || reader.position < request.through do
    let step ← reader.peek
    if step.before.inDoubt && !start.exact then
      set ({} : Finding)
      return ← compareFile { start with exact := true } request candidate
    if step.names.any (pending.contains ·.1) then
      requireSketched reader step (← step.statement)
      compareRequired reader.session step request.required candidate (← step.statement)
      pending := pending.filter fun name => !step.names.any (·.1 == name)
    else if reader.position ≥ request.since || !step.isOmitted && !(parts step.parsed.stx).any isExample then
      let outcome ← reader.outcome step
      requireSketched reader step outcome
      for info in outcome.declared do
        let isOwed := request.since ≤ reader.position && reader.position < request.through &&
          isWritten outcome.env info.name && !info.isUnsafe && !info.isPartial
        let isGenerated := (info matches .thmInfo _) && !isWritten outcome.env info.name
        if isOwed || isLocal candidate info.name && !isGenerated then requireSame outcome candidate info.name
      modify fun found => { found with axioms := found.axioms ++ step.axioms outcome }
    if step.isLast then break
    reader := reader.past step
  if let some name := pending[0]? then throw s!"the task does not declare `{name}`"

/-- Each reading of the task is tried, until the candidate agrees with one. With none, there is no task. -/
def audit (imports : Imports) (request : Request) (readers : List Reader) (terms : ByteArray) : IO Report := do
  let replaying : IO _ := do
    let entries ← readEntries terms
    return (entries, ← replay imports entries)
  let (entries, candidate) ← match ← replaying.toBaseIO with
    | .ok found => pure found
    | .error cause => return { objections := #[s!"the kernel does not accept the proof: {cause}"] }
  let rec compare : List Reader → AuditM Unit
    | [] => pure ()
    | [reader] => compareFile reader request candidate
    | reader :: others => try compareFile reader request candidate catch _ => compare others
  let found ← match ← ((compare readers).run {}).run with
    | .ok (_, found) => pure found
    | .error objection => return { objections := #[objection] }
  let memo ← IO.mkRef {}
  let mut axioms := #[]
  let mut audited := found.required
  for entry in entries do
    let names := (contents entry.declaration).1
    if entry.audited || names.any (· matches .num _ 0) then audited := audited ++ names.toArray
  for name in audited do
    axioms := union axioms (← axiomsIn candidate memo imports.axiomsOf? name)
  let objections ← axioms.filterMapM (objectionTo? imports candidate (readers.head?.map fun _ => found.axioms))
  return { objections, axioms := axioms.map userName }

end Refold
