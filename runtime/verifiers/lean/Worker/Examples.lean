import Worker.Goals
import Worker.Replay

/-!
Lean forgets an example as soon as it has checked it. This takes the example's own term from what Lean recorded
for the editor, and keeps it under a name, for the audit.
-/

open Lean

namespace Refold

/-- The environment as it was just before Lean forgot the example, and the example's constant. -/
def forgotten? (before : Environment) (infos : Infos) : Option (Environment × ConstantInfo) :=
  infos.findSomeRev? fun (context, _) =>
    let name := context.currNamespace ++ `_example
    [name, mkPrivateName before name].findSome? fun name =>
      ((context.env.constants.map₂.find? name).filter (· matches .defnInfo _)).map (context.env, ·)

private def arity : Expr → Nat
  | .forallE _ _ body _ => arity body + 1
  | _ => 0

/-- A claim and its proof, which begin with `used` of the section variables of `statement`, under them all. -/
private partial def widened (used : Nat) (statement claim proof : Expr) : Expr × Expr := Id.run do
  let .forallE name type rest binder := statement | (claim, proof)
  if arity statement ≤ arity claim then return (claim, proof)
  let bound := mkFVar ⟨.num .anonymous (arity statement)⟩
  let isUsed := used > 0 && claim.isForall && claim.bindingName!.eraseMacroScopes == name.eraseMacroScopes &&
    (!name.hasMacroScopes || claim.bindingDomain! == type)
  let (claim, proof) := if isUsed then (claim.bindingBody!.instantiate1 bound, .app proof bound) else (claim, proof)
  let (claim, proof) := widened (used - isUsed.toNat) (rest.instantiate1 bound) claim proof
  return (.forallE name type (claim.abstract #[bound]) binder, .lam name type (proof.abstract #[bound]) binder)

private def renamed (rename : Name → Name) (term : Expr) : Expr :=
  term.replace fun | .const name levels => some (.const (rename name) levels) | _ => none

private partial def copy (source : Environment) (rename : Name → Name) (name : Name) : CoreM Unit := do
  let some info := source.constants.map₂.find? name | return
  if (← getEnv).contains (rename name) || info.isUnsafe || info.isPartial then return
  (mentions (termsOf source info)).forM (copy source rename)
  let (name, type) := (rename name, renamed rename info.type)
  addDecl <| match info with
    | .thmInfo it => .thmDecl { it with name, type, value := renamed rename it.value }
    | .defnInfo it => .defnDecl { it with name, type, value := renamed rename it.value }
    | .opaqueInfo it => .opaqueDecl { it with name, type, value := renamed rename it.value }
    | _ => .axiomDecl { name, type, levelParams := info.levelParams, isUnsafe := false }

/--
`env` with the example as `kept`. It may use any section variable, so where it is a proof, it comes to assume
all those that `statement?` does, which are at most `count`.
-/
def keep (env source : Environment) (made : ConstantInfo) (kept : Name) (count : Nat) (statement? : Option Expr) :
    IO Environment := do
  let plain (name : Name) := (privateToUserName? name).getD name
  let rename (name : Name) :=
    if (plain made.name).isPrefixOf (plain name) && !env.contains name then
      (plain name).replacePrefix (plain made.name) kept
    else name
  let keeping : CoreM Unit := do
    (mentions (termsOf source made)).forM (copy source rename)
    let (claim, proof) := (renamed rename made.type, renamed rename made.value!)
    if made.isUnsafe || !(← (Meta.isProp claim).run') then return ← copy source rename made.name
    let statement := (statement?.filter (arity · ≤ arity claim + count)).getD claim
    let (type, proof) := widened (count + arity claim - arity statement) statement claim proof
    let levelParams := (collectLevelParams {} type).params.toList
    let others := made.levelParams.filter (!levelParams.contains ·)
    let value := proof.instantiateLevelParams others (others.map fun _ => .zero)
    addDecl (.thmDecl { name := kept, levelParams, type, value })
  return (← inCore (privateView env) (({} : Options).setBool `debug.skipKernelTC true) keeping).2

end Refold
