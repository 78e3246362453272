import Worker.Guard
import Worker.Audit

/-! The goals at errors and at placeholders, read from the elaborator's info trees. -/

open Lean Elab

namespace Refold

abbrev Infos := Array (ContextInfo × Info)

def infosOf (state : InfoState) : Infos :=
  state.trees.foldl (init := #[]) fun infos tree =>
    tree.foldInfo (init := infos) fun context info infos => infos.push (context, info)

private def render (goal : MVarId) : MetaM String :=
  return (← Meta.ppGoal goal).pretty 120

private def renderType (type : Expr) : MetaM String := do
  render (← Meta.mkFreshExprMVar type).mvarId!

private def goalsBefore (context : ContextInfo) (tactic : TacticInfo) : IO (Array String) :=
  { context with mctx := tactic.mctxBefore }.runMetaM {} (tactic.goalsBefore.take 1 |>.toArray.mapM render)

/-- The goal of the innermost tactic around `position`, or else the whole statement. -/
def goalsAt (infos : Infos) (env : Environment) (added : Array ConstantInfo) (position : String.Pos.Raw) :
    IO (Array String) := do
  let mut innermost := none
  for (context, info) in infos do
    if let (.ofTacticInfo tactic, some range) := (info, info.stx.getRange? (canonicalOnly := true)) then
      let size := range.stop.byteIdx - range.start.byteIdx
      if range.contains position && !tactic.goalsBefore.isEmpty && innermost.all (size < ·.1) then
        innermost := some (size, context, tactic)
  if let some (_, context, tactic) := innermost then
    return ← goalsBefore context tactic
  let some (context, _) := infos[0]? | return #[]
  let #[declared] := added.filter (!isAuxiliary env ·.name) | return #[]
  { context with env }.runMetaM {} <| Meta.forallTelescope declared.type fun _ claim =>
    return #[← renderType claim]

def holesOf (infos : Infos) (map : FileMap) : IO (Array Note) :=
  infos.filterMapM fun (context, info) => do
    let word := info.stx[0]
    let .original _ start _ _ := word.getHeadInfo | return none
    unless word.isAtom && ["sorry", "admit"].contains word.getAtomVal do return none
    let goals ← match info with
      | .ofTacticInfo tactic => goalsBefore context tactic
      | .ofTermInfo term => term.runMetaM context do return #[← renderType (← Meta.inferType term.expr)]
      | _ => return none
    let ⟨line, column⟩ := map.toPosition start
    return some { severity := "warning", line, column, message := "", goals }

end Refold
