import Lean

/-! Whether a library's declaration can stand in for the project's own of the same name. -/

open Lean Meta

namespace Refold.Session

/-- Whether the statement follows from the library's theorem alone, perhaps read backwards. -/
def follows (statement : Expr) (library : Name) (backwards : Bool) : MetaM Bool := do
  let goal ← mkFreshExprMVar statement
  let rec attempt (fuel : Nat) (goal : MVarId) : MetaM Bool := goal.withContext do
    let applied ← commitWhen <| (do
      let (arguments, _, claim) ← forallMetaTelescope (← inferType (← mkConstWithFreshMVarLevels library))
      let claim := if let (true, some (a, b)) := (backwards, claim.iff?) then mkApp2 claim.appFn!.appFn! b a
        else if let (true, some (_, a, b)) := (backwards, claim.eq?) then mkApp2 claim.appFn!.appFn! b a
        else claim
      unless ← isDefEq claim (← goal.getType) do return false
      for argument in arguments.map (·.mvarId!) do
        unless ← argument.isAssigned do
          if (← isClass? (← argument.getType)).isSome then argument.inferInstance
          else if ← isProp (← argument.getType) then argument.assumption
      return !(← arguments.mapM instantiateMVars).any (·.hasExprMVar)) <|> pure false
    if applied then return true
    let fuel + 1 := fuel | return false
    if (← instantiateMVars (← goal.getType)).isForall then attempt fuel (← goal.intro1).2 else return false
  attempt 100 goal.mvarId!

/-- "covered" if the library's says or is the same; "typed" if it is a definition with the same type. -/
def cover (own : ConstantInfo) (library : Name) : MetaM String := do
  let .some _ := (← getEnv).getModuleIdxFor? library | return ""
  if own.type.hasSorry then return ""
  if ← isProp own.type then
    let holds ← follows own.type library false <||> follows own.type library true
    return if holds then "covered" else ""
  let theirs ← mkConstWithFreshMVarLevels library
  unless ← isDefEq own.type (← inferType theirs) do return ""
  let ours := mkConst own.name (own.levelParams.map mkLevelParam)
  let same ← withOptions (·.setBool `smartUnfolding false) <| withTransparency .all (isDefEq ours theirs)
  return if same then "covered" else "typed"

end Refold.Session
