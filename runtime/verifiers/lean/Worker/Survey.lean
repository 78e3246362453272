import Worker.Audit

/-! What is wrong with a task's own file, and whether any proof could mend it. -/

open Lean

namespace Refold

private def firstError (work : Work) : String :=
  ((work.notes.find? (·.isError)).map fun note => (note.message.splitOn "\n").head!).getD "it ran out of time"

/-- A definition that a statement needs, and that is itself broken or left open. -/
private partial def unfounded? (env : Environment) (unproved : NameSet) (pending : List Name)
    (seen : NameSet := {}) : Option Name :=
  match pending with
  | [] => none
  | name :: rest =>
    if unproved.contains name then some name else
    match (env.constants.map₂.find? name).filter fun info => !seen.contains name && !(info matches .thmInfo _) with
    | some info => unfounded? env unproved ((mentions (termsOf env info)).toList ++ rest) (seen.insert name)
    | none => unfounded? env unproved rest seen

/-- Notes what keeps a proof from solving a required declaration. -/
private def inspect (session : Session) (step : Step) (names : Array (String × Syntax)) (unproved : NameSet)
    (report : Report) : IO Report := do
  let refuse (cause : String) :=
    { report with unrepairable := if report.unrepairable.isEmpty then cause else report.unrepairable }
  let isProof := names.all fun (_, part) => isTheorem part || isExample part
  let mut outcome ← step.stub?.getD step.full
  if !isProof then
    let written ← step.asWritten session
    unless written.declared.isEmpty do outcome := written
  let mut holes := report.holes
  for (name, part) in names do
    let info? := (outcome.constantFor? name part).filter fun info => !info.type.hasSyntheticSorry
    let some info := info?.filter fun _ => !(step.stub?.isSome && outcome.failed)
      | return refuse s!"the statement does not compile: {firstError outcome.work}"
    if info.type.hasSorry then return refuse s!"the statement of `{name}` holds a `sorry`"
    if let some other := unfounded? outcome.env unproved info.type.getUsedConstants.toList then
      return refuse s!"its statement rests on `{userName other}`, which is broken or not proved"
    if isTheorem part || isExample part then continue
    if hasWord (modifiersOf part) ["partial", "unsafe"] then
      return refuse s!"`{name}` is partial or unsafe, so Lean's kernel cannot tell whether it still means the same"
    if let .defnInfo { value, .. } := info then
      if bodyOf (← patternOf outcome.env value) == brokenMark then
        let error := firstError outcome.work
        return refuse s!"its error lies outside its proofs, and a definition's data may not change: {error}"
    if ← outcome.added.anyM (hasHole outcome.env) then holes := holes.push name
  return { report with holes }

/-- With nothing required, the reading must be exact, and what fails in it becomes required. -/
def survey (start : Reader) (request : Request) : IO Report := do
  let discover := request.required.isEmpty
  let mut (reader, pending, report) := (start, request.required, ({} : Report))
  let mut unproved : NameSet := {}
  let mut seen : NameSet := {}
  let mut declared := #[]
  let mut proved : Array Outcome := #[]
  while discover || !pending.isEmpty do
    let step ← reader.peek
    -- A name stands for its first declaration, so a later namesake cannot be required.
    let isRepeated := step.names.any (seen.contains <| .mkSimple ·.1)
    seen := step.names.foldl (·.insert <| .mkSimple ·.1) seen
    let provable := if isRepeated then #[] else step.names.filter (isProvable ·.2)
    let named := step.names.filter (pending.contains ·.1)
    if let some (name, part) := named.find? (!isProvable ·.2) then
      return { badName := s!"{keywordOf part} `{name}` has no proof to repair" }
    let (next, debris) ← if provable.isEmpty then pure (reader.past step, #[]) else reader.pastWhole step
    let isBroken : IO Bool := do
      let outcome ← step.full
      return outcome.failed || !debris.isEmpty || !outcome.work.isSound && !hasWord step.parsed.stx ["#guard_msgs"]
    let subjects ← if discover && !provable.isEmpty then (if · then provable else #[]) <$> isBroken else pure named
    if !subjects.isEmpty then
      let outcome ← if discover && (← step.full).work.timedOut then step.full else step.shown
      let work := reader.placed step outcome.work ++ ({ notes := debris } : Work)
      let names := subjects.map (·.1)
      report ← inspect reader.session step subjects unproved { report with
        work := report.work ++ work, required := report.required ++ names
        failing := if work.isSound then report.failing else report.failing ++ names
        inDoubt := report.inDoubt || step.before.inDoubt || outcome.failed && outcome.inDoubt }
      proved := proved.push outcome
      pending := pending.filter (!names.contains ·)
    else if !reader.skips step then
      let outcome ← step.full
      declared := declared ++ step.axioms outcome
      if outcome.work.unproved || outcome.failed then
        let data := outcome.declared.filter fun info => !(info matches .thmInfo _)
        unproved := data.foldl (·.insert ·.name) unproved
      if discover then
        proved := proved.push outcome
        let work := reader.placed step outcome.work
        let unreachable := if isRepeated then work.placeholders.map ({ · with severity := "error" }) else #[]
        let errors := work.notes.filter (·.isError) ++ unreachable
        report := { report with elsewhere := report.elsewhere ++ errors }
    if step.isLast then break
    reader := next
  if let some name := pending[0]? then return { badName := s!"no declaration is named `{name}`" }
  unless report.work.isSound do return report
  unless reader.exact do return { report with inDoubt := true }
  let (imports, memo) := (reader.session.imports, ← IO.mkRef {})
  let mut axioms := #[]
  let mut objections := #[]
  for outcome in proved do
    for info in outcome.declared.filter (!·.isUnsafe) do
      for name in ← axiomsIn outcome.env memo imports.axiomsOf? info.name do
        unless axioms.contains name do
          axioms := axioms.push name
          objections := objections ++ (← objectionTo? imports outcome.env declared name).toArray
  return { report with axioms := axioms.map userName, objections }

end Refold
