import Worker.Goals
import Worker.Replay

/-!
A quick reading differs from `lean` in two ways: it skips proofs, and it elaborates a theorem in one thread.
This is how a command could tell. One that could is *in doubt*, and its check is done again with neither.
-/

open Lean Elab

namespace Refold

/-- Whether the kernel could need more of a theorem than its statement, to compute data from its proof. -/
def isUnfoldable (env : Environment) (info : ConstantInfo) : IO Bool := do
  let eliminates := Meta.forallTelescopeReducing info.type fun _ claim => do
    let .const head _ := (← Meta.whnf claim).getAppFn | return true
    let some (.recInfo recursor) := env.find? (mkRecName head) | return true
    let type ← getConstInfoInduct head
    return recursor.levelParams.length > type.levelParams.length && !recursor.k && !type.ctors.isEmpty
  let briefly := withReader ({ · with maxHeartbeats := 200000 }) (withCurrHeartbeats eliminates.run')
  return (← (inCore (privateView env) {} briefly).toBaseIO).toOption.all (·.1)

/-- Adds the constants that may not compute as they do with no proof skipped. -/
def blockedAfter (blocked : NameSet) (env : Environment) (added : Array ConstantInfo) (isStub : Bool) :
    IO NameSet := do
  let meetsOne (info : ConstantInfo) := (mentions (termsOf env info)).any blocked.contains
  let affected := if !blocked.isEmpty && added.any meetsOne then added
    else added.filter fun info => isStub && (info matches .thmInfo _) && !isAuxiliary env info.name
  affected.foldlM (init := blocked) fun all info =>
    return if ← pure !(info matches .thmInfo _) <||> isUnfoldable env info then all.insert info.name else all

/-- Every goal that a command met, with its hypotheses. Lean records the branches that were given up too. -/
private def goalsIn (infos : Infos) : Array Expr := Id.run do
  let mut (seen, goals) := (({} : NameSet), #[])
  for (_, info) in infos do
    let .ofTacticInfo tactic := info | continue
    for id in tactic.goalsBefore do
      let some goal := (tactic.mctxBefore.findDecl? id).filter fun _ => !seen.contains id.name | continue
      let whole := goal.lctx.foldl (init := goal.type) fun all it => mkApp2 all it.type (it.value?.getD it.type)
      (seen, goals) := (seen.insert id.name, goals.push (instantiateMVarsCore tactic.mctxBefore whole).1)
  return goals

/--
Whether the kernel may have been stuck at a skipped proof. With no goals to go by, any definition may be why.
Goals often hold proofs that nothing computes with, so for a mere failure only definitions count.
-/
def meetsSkipped (blocked : NameSet) (env : Environment) (added : Array ConstantInfo) (infos : Infos)
    (isMereFailure := false) : Bool :=
  let isData (name : Name) := env.constants.find? name matches some (.defnInfo _)
  if blocked.isEmpty then false
  else if infos.isEmpty then blocked.toList.any isData
  else (mkAppN (mkConst .anonymous) (goalsIn infos ++ added.map (·.type))).getUsedConstants.any fun name =>
    blocked.contains name && (!isMereFailure || isData name)

/-- Lean's own constants, such as `f.match_1`, are made and numbered differently in a quick reading. -/
def namesAuxiliary (stx : Syntax) : Bool := has stx fun leaf => leaf.isIdent &&
  let words := (leaf.getId.replacePrefix `_root_ .anonymous).components.map lastComponent
  (words.drop 1).any (·.startsWith "_") ||
    words.any fun word => ["match_", "_proof", "_simp"].any fun (start : String) => word.startsWith start

/-- A proof in a thread of its own cannot add to its theorem's universes, or prepare its local definitions. -/
def needsItsThread (stx : Syntax) (added : Array ConstantInfo) : Bool :=
  (parts stx).any (fun part => isTheorem part && (hasLocalDefinitions part || added.any (·.name.hasMacroScopes))) ||
    added.any fun info => (info matches .thmInfo _) && !looksInternal info.name &&
      (collectLevelParams {} info.type).params.size < info.levelParams.length

end Refold
