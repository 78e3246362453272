import Worker.Attempt

/-! The holes in a required definition, as far as terms cannot tell how they were filled. -/

open Lean

namespace Refold

/-- Whether all of a definition is `sorry`. A decision then has no hole in its meaning, but one in its code. -/
private def isLeftOpen : ConstantInfo → Bool
  | .defnInfo it => (bodyOf it.value).isNonSyntheticSorry
  | _ => false

private def holesIn : Expr → Nat
  | .app a b | .lam _ a b _ | .forallE _ a b _ | .letE _ _ a b _ => holesIn a + holesIn b
  | .proj _ _ inner => holesIn inner
  | term => (term == holeMark).toNat

/-- Whether the candidate's text is the task's, but where that has a placeholder. -/
private partial def fillsIn (task candidate : Syntax) : Bool :=
  if ["sorry", "admit"].contains task[0].getAtomVal then true
  else if task.getNumArgs == 0 then task.structEq candidate
  else task.getKind == candidate.getKind && task.getNumArgs == candidate.getNumArgs &&
    (task.getArgs.zip candidate.getArgs).all fun (ours, theirs) => fillsIn ours theirs

/-- Notes what the candidate's version of a required definition has filled. -/
def noteFillings (step : Step) (names : Array (String × Syntax)) : AttemptM Unit := do
  let task ← step.full
  unless ← task.added.anyM fun info => pure (isLeftOpen info) <||> hasHole task.env info do return
  -- Nothing names an instance, so a test of it is one of what it is about.
  let about := if step.names.any (keywordOf ·.2 == "instance") then task.declared.toList.map (·.type) else []
  let filled := task.written ++ (mentions about).filter (isLocal task.env)
  modify fun attempt => { attempt with filled := attempt.filled ++ filled }
  -- A default argument or a notation can copy a hole, and the audit would take each copy for another.
  let isCopied (info : ConstantInfo) : IO Bool := do
    let .defnInfo { value, .. } := info | return false
    return holesIn (← patternOf task.env value) > (placeholdersIn step.parsed.stx).size
  unless ← task.added.anyM (isCopied ·) do return
  let written (part : Syntax) := if isKind (valueOf part) "declValSimple" then (valueOf part)[1] else valueOf part
  for (name, original) in step.names do
    if names.any fun (other, part) => other == name && !fillsIn (written original) (written part) then
      reject #[s!"changes `{name}` outside its holes"]

end Refold
