import Worker.Protocol

/-! Questions about a parsed command, answered before it is elaborated. -/

open Lean

namespace Refold

/-- The commands that `stx` is made of: both sides of `in`, and the members of `mutual`. -/
partial def parts (stx : Syntax) : Array Syntax :=
  if stx.isOfKind ``Parser.Command.in then parts stx[0] ++ parts stx[2]
  else if stx.isOfKind ``Parser.Command.mutual then stx[1].getArgs.flatMap parts
  else if stx.isOfKind choiceKind then stx.getArgs.flatMap parts
  else #[stx]

def keyword (command : Syntax) : Syntax :=
  let rest := if command[0].isOfKind ``Parser.Command.declModifiers then command[1] else command
  (rest.find? fun leaf => leaf.isAtom || leaf.isIdent).getD .missing

def lastComponent : Name → String
  | .str _ last => last
  | _ => ""

def hasAtom (stx : Syntax) (test : String → Bool) : Bool :=
  (stx.find? fun leaf => leaf.isAtom && test leaf.getAtomVal).isSome

/-- The proof, if the command is one theorem. -/
def proofOf? (stx : Syntax) : Option Syntax := do
  guard (stx.find? (·.isOfKind ``Parser.Command.mutual)).isNone
  let last ← (parts stx).back?
  guard (["theorem", "lemma"].contains (keyword last).getAtomVal)
  return last[1][3]

/--
Why untrusted text may not be elaborated, if it may not. refold has screened its tokens already,
but only Lean's parser knows the tokens and commands that a project defines.
-/
def objection? (rules : Rules) (map : FileMap) (untrusted : Ranges) (options : Options) (stx : Syntax) :
    Option String := Id.run do
  let isUntrusted (node : Syntax) := node.getPos?.any untrusted.hold
  for command in parts stx do
    let word := keyword command
    if isUntrusted word && !rules.commands.contains word.getAtomVal then
      return s!"adds the command `{word.getAtomVal}`; only lemmas may be added"
  let positions (places : Array Place) := places.map (Place.offset map)
  let (plainOptions, anchors) := (positions rules.plainOptions, positions rules.anchors)
  for node in stx.topDown do
    if let .original _ start trailing _ := node.getInfo?.getD .none then
      if anchors.any fun anchor => start < anchor && anchor < trailing.stopPos then
        return "a comment or string runs on into the protected source"
    if node.isAtom && rules.forbidden.contains node.getAtomVal && isUntrusted node then
      return s!"uses `{node.getAtomVal}`, which is not allowed"
    if ["valConfigItem", "config"].contains (lastComponent node.getKind) && isUntrusted node then
      unless node.getPos?.any plainOptions.contains do
        return "gives a tactic an option that is not a plain value, which Lean would run as code"
    if node.isOfKind ``Parser.Command.docComment || node.isOfKind ``Parser.Command.moduleDoc then
      if options.getBool `doc.verso && isUntrusted node then
        return "adds a doc comment, which this project runs as code"
  return none

/-- The command with each `example` made a definition, which leaves a constant behind. -/
def withExamplesKept (stx : Syntax) : Syntax :=
  stx.rewriteBottomUp fun node =>
    if !node.isOfKind ``Parser.Command.example then node else
    let name := mkNode ``Parser.Command.declId #[mkIdent `_example, mkNullNode]
    mkNode ``Parser.Command.definition #[mkAtom "def", name, node[1], node[2], mkNullNode]

private def harmlessAttributes : List String :=
  ["simp", "grind", "ext", "instance", "reducible", "irreducible", "deprecated", "norm_cast", "inline",
   "refl", "symm", "trans", "elab_as_elim", "inherit_doc", "congr"]

private def isHarmlessAttribute (entry : Syntax) : Bool :=
  let name := entry.find? fun leaf => leaf.isIdent || harmlessAttributes.contains leaf.getAtomVal
  name.any fun leaf => leaf.isAtom || harmlessAttributes.contains (lastComponent leaf.getId)

private def isOrdinary (command : Syntax) : Bool :=
  match (keyword command).getAtomVal with
  | "lemma" => true
  | "attribute" => command[2].getSepArgs.all isHarmlessAttribute
  | word => (`Lean.Parser).isPrefixOf command.getKind && !word.startsWith "#"

private def namesAnAuxiliary (leaf : Syntax) : Bool :=
  let last := lastComponent leaf.getId
  !leaf.getId.isAtomic && (Name.mkSimple last).isInternalDetail && !last.startsWith "eq_"

/--
Whether a command can learn nothing of earlier proofs, except through the kernel unfolding them.
Queries, programs and the commands of libraries are all assumed to be able to.
-/
def isIncurious (stx : Syntax) : Bool :=
  (parts stx).all isOrdinary && (stx.find? namesAnAuxiliary).isNone &&
    !hasAtom stx (["run_tac", "by_elab"].contains ·)

end Refold
