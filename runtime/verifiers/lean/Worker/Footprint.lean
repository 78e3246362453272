import Worker.File

/-! How the rest of a file could notice a candidate's command. `tail.py` decides from it whether to read on. -/

open Lean

namespace Refold

private def hasAttributes (stx : Syntax) : Bool := has stx (isKind · "attrInstance")

private def isQuery (part : Syntax) : Bool := (keywordOf part).startsWith "#" || isKind part "moduleDoc"

/-- What equality of terms leaves out, and a later use can tell. -/
private def bindersOf : Expr → List (Name × BinderInfo)
  | .forallE name type body binder | .lam name type body binder =>
    (name.eraseMacroScopes, binder) :: bindersOf type ++ bindersOf body
  | .app a b | .letE _ a _ b _ => bindersOf a ++ bindersOf b
  | .mdata _ inner => bindersOf inner
  | _ => []

/--
The names by which later text could notice the command, or `none` if it could without any. Only plain theorems
go unnoticed: anything else may change what a term means, or be found by a search.
-/
def footprintOf (space : Name) (stx : Syntax) (names originals : Array (String × Syntax))
    (stated : Array ConstantInfo) (outcome : Outcome) : Option (Array String) := do
  guard (proofsAreHidden && (lasting stx).all fun part => isTheorem part || isExample part || isQuery part)
  let mut words := #[]
  for (name, part) in names.filter (isTheorem ·.2) do
    let original := ((originals.find? (·.1 == name)).map (·.2)).getD .missing
    guard (!hasLocalDefinitions original)
    let interfaceIn (constants : Array ConstantInfo) :=
      (constants.find? (plainName ·.name == name)).map fun info => (info.levelParams, info.type, bindersOf info.type)
    let hasSameDocs := (modifiersOf part)[0].structEq (modifiersOf original)[0]
    unless interfaceIn outcome.added == interfaceIn stated && isRfl part == isRfl original && hasSameDocs do
      guard (!hasAttributes (modifiersOf part))
      words := words.push (name.splitOn ".").getLast!
  for constant in outcome.written do
    let name := (privateToUserName? constant).getD constant
    unless originals.any (·.1 == plainName name) || (lastComponent name).startsWith keptExample do
      -- Lean may want such a name for a later instance or example.
      guard (!["inst", "_"].any ((lastComponent name).startsWith ·))
      -- If the namespace is declared later, as a type or a function, Lean makes names in it.
      let settled := if outcome.env.contains space then space else .anonymous
      words := words ++ ((name.replacePrefix settled .anonymous).components.map lastComponent).toArray
  return words

/-- Whether the kernel could need more of a theorem than its statement. It never does of an equation. -/
def isUnfoldable (info : ConstantInfo) : Bool :=
  info matches .thmInfo _ && ![``Eq, ``HEq, ``Ne, ``Not, ``False].any info.type.getForallBody.isAppOf

end Refold
