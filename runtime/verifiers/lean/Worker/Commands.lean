import Worker.Compat

/-! The parts of a parsed command, and the variants of it that a check elaborates. -/

open Lean

namespace Refold

def lastComponent : Name → String
  | .str _ last => last
  | _ => ""

def isKind (stx : Syntax) (last : String) : Bool :=
  lastComponent stx.getKind == last && stx.getKind.getRoot == `Lean

def has (stx : Syntax) (test : Syntax → Bool) : Bool := (stx.find? test).isSome

def hasWord (stx : Syntax) (words : List String) : Bool :=
  has stx fun leaf => words.contains (if leaf.isIdent then lastComponent leaf.getId else leaf.getAtomVal)

def startOf? (stx : Syntax) : Option Nat := stx.getPos?.map (·.byteIdx)

/-- The commands that `stx` is made of: both sides of `in`, the members of `mutual`, and what is guarded. -/
partial def parts (stx : Syntax) : Array Syntax :=
  if stx.isOfKind ``Parser.Command.in then parts stx[0] ++ parts stx[2]
  else if stx.isOfKind ``Parser.Command.mutual then stx[1].getArgs.foldl (· ++ parts ·) #[]
  else if stx.isOfKind choiceKind then stx.getArgs.foldl (· ++ parts ·) #[]
  else if isKind stx "guardMsgsCmd" then #[stx.setArg 4 .missing] ++ parts stx[4]
  else #[stx]

def modifiersOf (part : Syntax) : Syntax := if isKind part[0] "declModifiers" then part[0] else .missing

/-- A declaration without its modifiers. A library's `lemma` has the shape of `theorem`. -/
def coreOf (part : Syntax) : Syntax :=
  if isKind part[0] "declModifiers" && part.getNumArgs == 2 then part[1] else part

def keywordOf (part : Syntax) : String :=
  let rest := if isKind part[0] "declModifiers" then part[1] else part
  ((rest.getArgs.find? (·.isAtom) <|> rest.find? (·.isAtom)).getD .missing).getAtomVal

def isTheorem (part : Syntax) : Bool := ["theorem", "lemma"].contains (keywordOf part)

def isExample (part : Syntax) : Bool := isKind (coreOf part) "example"

def isProvable (part : Syntax) : Bool :=
  isTheorem part || ["example", "def", "abbrev", "instance"].contains (keywordOf part)

def childOf (part : Syntax) (kinds : List String) : Syntax :=
  let children := (coreOf part).getArgs.map fun child => if child.isOfKind nullKind then child[0] else child
  (children.find? fun child => kinds.any (isKind child)).getD .missing

def signatureOf (part : Syntax) : Syntax := childOf part ["declSig", "optDeclSig"]

def valueOf (part : Syntax) : Syntax := childOf part ["declValSimple", "declValEqns", "whereStructInst"]

/-- Whether the proof is just `:= rfl`, with no clause after it. Only then may `dsimp` use the theorem. -/
def isRfl (part : Syntax) : Bool :=
  let value := valueOf part
  value[1].getId == `rfl && !has value[2] (·.isAtom) && !has value[3] (·.isAtom)

def hasLocalDefinitions (stx : Syntax) : Bool := has stx (isKind · "letRecDecl")

/-- The name that a declaration gives itself, in full. -/
def declaredName? (space : Name) (part : Syntax) : Option Name :=
  let name := (childOf part ["declId"])[0].getId
  if name.isAnonymous then none
  else some (if name.getRoot == `_root_ then name.replacePrefix `_root_ .anonymous else space ++ name)

/-- Whether the command, put before `in`, leaves nothing behind. Any other may: `section in` does. -/
def isPassing (part : Syntax) : Bool :=
  ["open", "set_option", "variable", "universe", "include", "omit", "commandUnseal__", "commandSeal__"].any
    (isKind part) || isKind part "attribute" && part[2].getSepArgs.all fun given =>
      isKind given[0][0][0] "local" && hasWord given[1] ["simp", "instance", "grind", "reducible", "irreducible"]

/-- The commands of `stx` whose effect may outlast it. -/
partial def lasting (stx : Syntax) : Array Syntax :=
  if stx.isOfKind ``Parser.Command.in then (parts stx[0]).filter (!isPassing ·) ++ lasting stx[2] else parts stx

/-- Changes the declaration at the end of `a in b in ...`, if nothing else there has a lasting effect. -/
partial def mapLast (change : Syntax → Option Syntax) (stx : Syntax) : Option Syntax :=
  if stx.isOfKind ``Parser.Command.in && (parts stx[0]).all isPassing then stx.setArg 2 <$> mapLast change stx[2]
  else if isProvable stx && (parts stx).size == 1 && !stx.isOfKind ``Parser.Command.mutual then change stx
  else none

private def withCore (part core : Syntax) : Syntax :=
  if (modifiersOf part).isMissing then core else part.setArg 1 core

private def withModifier (part : Syntax) (index : Nat) (word : String) : Syntax :=
  let modifier := mkNode (`Lean.Parser.Command ++ word.toName) #[mkAtom word]
  part.setArg 0 (part[0].setArg index (mkNullNode #[modifier]))

/-- A theorem or an example with `sorry` for its proof, which need not even parse. -/
def stubOf? : Syntax → Option Syntax := mapLast fun part => do
  guard (isTheorem part || isExample part)
  let header := (coreOf part).getArgs.extract 0 (if isExample part then 2 else 3)
  guard (header.size ≥ 2 && !(signatureOf part).isMissing && !header.any (·.hasMissing))
  let hints := mkNode `Lean.Parser.Termination.suffix #[mkNullNode, mkNullNode]
  let proof := mkNode ``Parser.Term.sorry #[mkAtom "sorry"]
  let value := mkNode ``Parser.Command.declValSimple #[mkAtom ":=", proof, hints, mkNullNode]
  return withCore part ((coreOf part).setArgs (header.push value))

/-- An example as a private theorem. -/
def claimOf? (name : Name) : Syntax → Option Syntax := mapLast fun part => do
  let core := coreOf part
  guard (isExample part && core[1][1].getNumArgs == 1)
  let id := mkNode ``Parser.Command.declId #[mkIdentFrom core[0] name, mkNullNode]
  let signature := mkNode ``Parser.Command.declSig #[core[1][0], core[1][1][0]]
  let claim := mkNode ``Parser.Command.theorem #[mkAtomFrom core[0] "theorem", id, signature, core[2]]
  return withModifier (withCore part claim) 2 "private"

def isOneExample (stx : Syntax) : Bool := (mapLast (fun part => if isExample part then some part else none) stx).isSome

/-- Whether the command has an example that cannot be kept, such as one in a `mutual` block. -/
def losesAnExample (stx : Syntax) : Bool := (parts stx).any isExample && !isOneExample stx

/-- Whether some of what the command means is in no constant that the audit could compare. -/
def escapesTheAudit (stx : Syntax) : Bool :=
  losesAnExample stx ||
    (parts stx).any (fun part => !isProvable part) && (stubOf? stx).isNone ||
    has stx fun node => isKind node "partial" || isKind node "unsafe" || node.getAtomVal == "deriving" ||
      isKind node "attrInstance" && (node[1].getArgs.toList.drop 1).any (has · (·.isIdent))

/-- The definitions marked `unsafe`: Lean then keeps their bodies as written, whether or not they terminate. -/
def asWritten (stx : Syntax) : Syntax :=
  stx.rewriteBottomUp fun node =>
    if node.isOfKind ``Parser.Command.declaration && isProvable node && !isTheorem node then
      withModifier node (node[0].getNumArgs - 2) "unsafe"
    else node

/-- The same but for layout, comments and doc comments. What `#guard_msgs` expects is no comment. -/
def isSameCommand (a b : Syntax) : Bool :=
  let bare (stx : Syntax) := stx.rewriteBottomUp fun node =>
    if isKind node "declModifiers" then node.setArg 0 mkNullNode else node
  isKind a "moduleDoc" && isKind b "moduleDoc" || (bare a).structEq (bare b)

end Refold
