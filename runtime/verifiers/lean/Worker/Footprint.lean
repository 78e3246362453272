import Worker.File

/-! How the rest of a file could notice a candidate's command. `tail.py` decides from it whether to read on. -/

open Lean

namespace Refold

private def hasAttributes (stx : Syntax) : Bool := has stx (isKind · "attrInstance")

/-- The commands of `stx` whose effect outlasts it. -/
private partial def lasting (stx : Syntax) : Array Syntax :=
  if stx.isOfKind ``Parser.Command.in then
    (lasting stx[0]).filter (fun part => isProvable part || isKind part "attribute") ++ lasting stx[2]
  else (parts stx).filter fun part => !(keywordOf part).startsWith "#" && !isKind part "moduleDoc"

/-- The words that later text must use to notice the command, or `none` if it need use none. -/
def footprintOf (space : Name) (stx : Syntax) (names originals : Array (String × Syntax)) (outcome : Outcome) :
    Option (Array String) := do
  guard ((lasting stx).all isProvable)
  let mut unchanged := #[]
  let mut words := #[]
  for (name, part) in names do
    guard (!hasAttributes (valueOf part) && !hasWord part ["deriving"])
    let original := ((originals.find? (·.1 == name)).map (·.2)).getD .missing
    let isSameTheorem := proofsAreHidden && isTheorem part && (signatureOf part).structEq (signatureOf original) &&
      isRfl part == isRfl original && !hasLocalDefinitions original
    if isSameTheorem then unchanged := unchanged.push name
    else if !isExample part then
      guard (keywordOf part != "instance" && !hasAttributes (modifiersOf part))
      words := words.push (name.splitOn ".").getLast!
  for info in outcome.declared do
    let name := (privateToUserName? info.name).getD info.name
    unless unchanged.contains (name.toString (escape := false)) || isReservedName outcome.env info.name do
      words := words ++ ((name.replacePrefix space .anonymous).components.map lastComponent).toArray
  return words

/-- Whether the kernel could need more of a theorem than its statement. It never does of an equation. -/
def isUnfoldable (info : ConstantInfo) : Bool :=
  info matches .thmInfo _ && ![``Eq, ``HEq, ``Ne, ``Not, ``False].any info.type.getForallBody.isAppOf

end Refold
