import Worker.File

/-! Gathering what a candidate declared, and all of the file that it rests on, for the audit. -/

open Lean

namespace Refold

structure Gathered where
  entries : Array Entry := #[]
  seen : NameSet := {}

structure Sources where
  /-- The step whose skipped proof a constant stands in for. -/
  skipped : NameMap Step
  audited : NameSet

abbrev GatherM := ReaderT Sources (StateRefT Gathered IO)

/-- A constant after all that it needs. A skipped proof is elaborated when it turns out to be needed. -/
private partial def gather (env : Environment) (name : Name) (withProof := true) : GatherM Unit := do
  if (← get).seen.contains name then return
  let some info := env.constants.map₂.find? name | return
  let mut (env, info) := (env, info)
  if let some step := ((← read).skipped.find? name).filter fun _ => (termsOf env info).any (·.hasSorry) then
    let outcome ← step.full
    if let some real := outcome.env.constants.map₂.find? name then (env, info) := (outcome.env, real)
  if info.isUnsafe || info.isPartial then return
  let declaration :=
    if withProof then declarationOf env info else .axiomDecl { info.toConstantVal with isUnsafe := false }
  let (names, terms) := contents declaration
  if names.any (← get).seen.contains then return
  modify fun all => { all with seen := names.foldl (·.insert ·) all.seen }
  (mentions terms).forM (gather env ·)
  let audited := names.any (← read).audited.contains
  modify fun all => { all with entries := all.entries.push { declaration, audited } }

/-- The equation that gives a recursive definition's body as written. See `unfolding?`. -/
private def gatherUnfolding (env : Environment) (name : Name) : GatherM Unit := do
  let .ok (some equation, env) ← (inCore (privateView env) {} (Meta.getUnfoldEqnFor? name).run').toBaseIO | return
  let some (info : ConstantInfo) := env.constants.find? equation | return
  let (levelParams, type) := (info.levelParams, info.type)
  gather env equation
  let value := mkConst equation (levelParams.map .param)
  let declaration := .thmDecl { name := unfoldingName name, levelParams, type, value }
  modify fun all => { all with entries := all.entries.push { declaration, audited := true } }

structure Made where
  /-- What the candidate wrote, each with the constants whose axioms count. -/
  written : Array (Outcome × Array Name) := #[]
  /-- Its versions of required definitions. -/
  definitions : Array Outcome := #[]
  /-- Protected commands that came after something of its own, and may have changed their meaning. -/
  others : Array Outcome := #[]

def Made.export (made : Made) (skipped : Array Step) : IO ByteArray := do
  let mut stubs : NameMap Step := {}
  for step in skipped do
    let some stub := step.stub?.filter fun _ => !step.names.any (isExample ·.2) | continue
    stubs := (← stub).added.foldl (·.insert ·.name step) stubs
  let audited := made.written.foldl (fun all (_, names) => names.foldl (·.insert ·) all) {}
  let action : GatherM Unit := do
    for (outcome, names) in made.written do (names ++ outcome.declared.map (·.name)).forM (gather outcome.env ·)
    for outcome in made.definitions do
      for info in outcome.declared.filter (· matches .defnInfo _) do gatherUnfolding outcome.env info.name
    -- Of the other theorems only the statements matter.
    for isTheorem in [false, true] do
      for outcome in made.others do
        for info in outcome.declared do
          if isTheorem == (info matches .thmInfo _) then gather outcome.env info.name (withProof := !isTheorem)
  writeEntries (← (action.run { skipped := stubs, audited }).run {}).2.entries

end Refold
