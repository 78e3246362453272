import Worker.Protocol
import Worker.Commands

/-! The goals at errors and at placeholders, read from the elaborator's info trees. -/

open Lean Elab

namespace Refold

abbrev Infos := Array (ContextInfo × Info)

def infosOf (state : Command.State) : Infos :=
  (infoTreesOf state).foldl (init := #[]) fun infos tree =>
    tree.foldInfo (init := infos) fun context info infos => infos.push (context, info)

private def render (goal : MVarId) : MetaM String :=
  return (← Meta.ppGoal goal).pretty 120

private def renderType (type : Expr) : MetaM String := do
  render (← Meta.mkFreshExprMVar type).mvarId!

private def goalBefore (context : ContextInfo) (tactic : TacticInfo) : IO (Array String) :=
  { context with mctx := tactic.mctxBefore }.runMetaM {} (tactic.goalsBefore.take 1 |>.toArray.mapM render)

private def hasFailed (tactic : TacticInfo) : Bool :=
  let goal := tactic.goalsBefore.head!
  let proof := (instantiateMVarsCore tactic.mctxAfter (.mvar goal)).1
  tactic.goalsAfter.contains goal || proof.hasSorry || proof.hasExprMVar && tactic.goalsAfter.isEmpty

/--
The goal of the innermost tactic around `position`, or else the whole statement. After `<;>` one tactic runs
on several goals, and `earlier` says how many errors at this place came before.
-/
def goalsAt (infos : Infos) (env : Environment) (statement : Option Expr) (position earlier : Nat) :
    IO (Array String) := do
  let mut runs : Array (ContextInfo × TacticInfo) := #[]
  let mut smallest := none
  for (context, info) in infos do
    let (.ofTacticInfo tactic, some range) := (info, info.stx.getRange? (canonicalOnly := true)) | continue
    let (start, stop) := (range.start.byteIdx, range.stop.byteIdx)
    unless start ≤ position && position < stop && !tactic.goalsBefore.isEmpty do continue
    if smallest.all (stop - start < ·) then (smallest, runs) := (some (stop - start), #[])
    if smallest == some (stop - start) && runs.all (·.2.goalsBefore.head! != tactic.goalsBefore.head!) then
      runs := runs.push (context, tactic)
  if let some (context, tactic) := (runs.filter (hasFailed ·.2))[earlier]? <|> runs[0]? then
    return ← goalBefore context tactic
  let (some (context, _), some statement) := (infos[0]?, statement) | return #[]
  { context with env }.runMetaM {} <| Meta.forallTelescope statement fun _ claim => return #[← renderType claim]

/-- A word in a quotation is only mentioned. -/
partial def placeholdersIn (stx : Syntax) (found : Array Syntax := #[]) : Array Syntax :=
  if ["sorry", "admit"].contains stx.getAtomVal || stx.getId.replacePrefix `_root_ .anonymous == ``sorryAx then
    found.push stx
  else if stx.isQuot || isKind stx "doubleQuotedName" then found
  else if stx.isOfKind choiceKind then placeholdersIn stx[0] found
  else stx.getArgs.foldl (fun found child => placeholdersIn child found) found

/-- Each placeholder, even one that no goal reaches. -/
def placeholdersOf (infos : Infos) (map : FileMap) (stx : Syntax) : IO (Array Note) := do
  let mut notes : Array Note := #[]
  for leaf in placeholdersIn stx do
    let .original _ start _ stop := leaf.getHeadInfo | continue
    let mut goals := #[]
    for (context, info) in infos do
      unless info.stx[0].isAtom && startOf? info.stx[0] == some start.byteIdx do continue
      let shown := match info with
        | .ofTacticInfo tactic => goalBefore context tactic
        | .ofTermInfo term => term.runMetaM context do return #[← renderType (← Meta.inferType term.expr)]
        | _ => pure #[]
      goals := goals ++ ((← shown.toBaseIO).toOption.getD #[]).filter (!goals.contains ·)
    let (first, last) := (map.toPosition start, map.toPosition stop)
    notes := notes.push {
      severity := "warning", line := first.line, column := first.column, goals
      endLine := last.line, endColumn := last.column
      message := s!"`{if leaf.isAtom then leaf.getAtomVal else "sorryAx"}` leaves a goal unproved" }
  return notes

end Refold
