import Worker.Commands
import Worker.Compare

/-!
What a candidate may not write, from Lean's own parse and before it is elaborated. A repair lands in a
user's file and a worker serves many candidates, so nothing may run. No verdict depends on these lists.
-/

open Lean

namespace Refold

structure Offence where
  reason : String
  /-- What it is about. The task's own statement may hold the same. -/
  node : Syntax

private def declarations := ["theorem", "definition", "abbrev", "instance", "example"]

private def types := ["inductive", "classInductive", "coinductive", "structure", "opaque", "axiom", "deriving"]

private def scoping := ["section", "noncomputableSection", "namespace", "end"]

private def harmless := scoping ++ ["open", "export", "set_option",
  "variable", "universe", "include", "omit", "notation", "mixfix", "attribute", "moduleDoc", "commandUnseal__",
  "commandSeal__", "grindPattern", "check", "check_failure", "print", "printAxioms", "printEqns", "printSig",
  "where", "version", "synth", "reduce", "reduceCmd", "eoi"]

private def programs := ["run_tac", "run_conv", "by_elab", "include_str", "eval%", "idbg", "dbg_trace", "decl_name%",
  "plausible", "slim_check", "polyrith", "#leansearch", "#loogle", "#search", "#moogle", "#statesearch"]

private def trustsTheCompiler := ["native_decide", "bv_decide", "bv_decide?", "bv_check"]

private def nativeWords := ["reduceBool", "reduceNat", "ofReduceBool", "ofReduceNat", "trustCompiler"]

private def attributes := ["simp", "grind", "grind!", "grind?", "lia", "ext", "norm_cast", "push_cast", "gcongr",
  "aesop", "defeq", "refl", "symm", "trans", "congr", "mono", "fun_prop", "continuity", "measurability", "bound",
  "elab_as_elim", "inline", "noinline", "specialize", "reducible", "semireducible", "irreducible",
  "implicit_reducible",
  "instance_reducible", "instance", "expose", "simps", "match_pattern", "induction_eliminator",
  "cases_eliminator", "nolint", "deprecated", "inherit_doc", "coe"]

private def options := [`maxHeartbeats, `maxRecDepth, `maxSynthPendingDepth, `exponentiation, `smartUnfolding,
  `simprocs, `cbv, `autoImplicit, `relaxedAutoImplicit, `synthInstance, `linter, `pp, `backward, `tactic,
  `diagnostics, `aesop.warn, `aesop.check, `trace.Meta, `trace.grind, `trace.aesop, `trace.omega, `trace.split,
  `profiler, `format, `quotPrecheck, `grind.warning, `mvcgen.warning]

private def firstWord (stx : Syntax) : String :=
  let leaf := (stx.find? fun leaf => leaf.isAtom || leaf.isIdent).getD .missing
  if leaf.isIdent then toString leaf.getId else leaf.getAtomVal

/-- What a candidate has added so far. -/
structure Own where
  /-- The last component of each of its constants. -/
  words : Array String := #[]
  /-- The classes of its instances that might give a numeral another meaning. An unknown one counts as a coercion. -/
  classes : Array String := #[]
  /-- Whether it may have changed how a value is coerced or printed, which a test's terms do not show. -/
  swaysTests := false

/-- Whether the command makes an instance of something, other than of Lean's classical decision. -/
private def makesAnInstance (part : Syntax) : Bool :=
  isKind part "attribute" && hasWord part[2] ["instance"] && !part[4].getArgs.all (hasWord · ["propDecidable"])

def Own.after (own : Own) (stx : Syntax) (env : Environment) (added : Array ConstantInfo) : IO Own := do
  let classOf? (info : ConstantInfo) : MetaM (Option (String × Bool)) := do
    let name? := ((← Meta.isClass? info.type).map lastComponent).filter fun name =>
      !name.startsWith "Decidable" && !["Inhabited", "Trans", "BEq", "Fintype"].contains name
    let isFilesType (type : Expr) :=
      type.getAppFn.constName?.any (env.constants.map₂.find? · matches some (.inductInfo _))
    return name?.map fun name => (name, name.startsWith "Coe" || !info.type.getForallBody.getAppArgs.any isFilesType)
  let definitions := added.filter fun info => !(info matches .thmInfo _)
  let made ← if definitions.isEmpty then pure #[] else (·.1) <$> inCore env {} (definitions.filterMapM classOf?).run'
  let found := if (parts stx).any makesAnInstance then made.push ("Coe", true) else made
  let restyles := (lasting stx).any fun part => !isProvable part &&
    (["notation", "mixfix", "export"].any (isKind part) || hasWord part ["renaming"] ||
      isKind part "set_option" && [`pp, `format].any (·.isPrefixOf part[1].getId))
  return {
    words := own.words ++ added.map (lastComponent ·.name), classes := own.classes ++ (found.filter (·.2)).map (·.1)
    swaysTests := own.swaysTests || !found.isEmpty || restyles || hasWord stx ["coe"] }

private def plainWords := [`true, `false, `none, `some]

/-- What these mean depends on instances. -/
private def overloaded := [numLitKind, `«term_+_», `«term_*_», `«term_^_», `«term{}»]

private def plainKinds := overloaded ++ [nullKind, strLitKind, `«term[_]», choiceKind]

private def plainForms := ["app", "paren", "hygienicLParen", "structInst", "structInstFields", "structInstField",
  "structInstFieldDef", "optEllipsis"]

/-- Lean compiles and runs the value of a tactic's option, so it must be data, with nothing of the candidate's. -/
private partial def isPlain (own : Own) (value : Syntax) : Bool :=
  if own.classes.any (·.startsWith "Coe") || overloaded.contains value.getKind && !own.classes.isEmpty then false
  else if value.isAtom || value.isMissing || value.isOfKind `hygieneInfo then true
  else if isKind value "structInstLVal" then value[0].isIdent && value[1].getNumArgs == 0
  else if value.isIdent then
    plainWords.contains value.getId && !own.words.contains (lastComponent value.getId)
  else if isKind value "dotIdent" then !(own.words.push "mk").contains (lastComponent value[1].getId)
  else (plainKinds.contains value.getKind || plainForms.any (isKind value)) && value.getArgs.all (isPlain own)

private def commandOffence? (withTypes : Bool) (part : Syntax) : Option String :=
  let kind := if part.isOfKind ``Parser.Command.declaration then part[1] else part
  let allowed := declarations ++ harmless ++ if withTypes then types else []
  if part.isMissing || kind.isMissing || allowed.any (isKind kind) || keywordOf part == "lemma" then none
  else some s!"adds the command `{keywordOf part}`, which is not allowed"

private def takesNames (node : Syntax) : Bool :=
  ["tacticSeq", "letRecDecl", "attrInstance"].any (isKind node) || ["by", "set_option", "open"].contains node.getAtomVal

private def nodeOffence? (withTypes : Bool) (own : Own) (node : Syntax) : Option String := do
  let words := if node.isIdent then node.getId.components.map lastComponent else [node.getAtomVal]
  let kind := lastComponent node.getKind
  let isOption := ["valConfigItem", "posConfigItem", "config"].contains kind ||
    node[1].getAtomVal.endsWith "config" && node[2].getAtomVal == ":="
  if let some word := words.find? (if node.isAtom then programs else ["autoParam"]).contains then
    return s!"uses `{word}`, which runs code"
  if let some word := words.find? (if node.isAtom then trustsTheCompiler else nativeWords).contains then
    return s!"uses `{word}`, which trusts the compiler instead of the kernel"
  if isKind node "unsafe" || isKind node "meta" || !withTypes && isKind node "partial" then
    return s!"uses `{kind}`, which steps outside Lean's logic"
  if !withTypes && node.getAtomVal == "deriving" then return "derives an instance, which is not allowed"
  if node.isAntiquots || node.isAntiquotSplice then return "uses `$`, which runs code in a notation"
  if isOption && hasWord node ["native"] then
    return "uses `native`, which trusts the compiler instead of the kernel"
  if isOption && !node[3].isMissing && !isPlain own node[3] then
    return "gives a tactic an option that is not a plain value, which Lean would run as code"
  -- A parameter can come to stand anywhere in a notation, even as the name of an option or an attribute.
  if (isKind node "notation" || isKind node "mixfix") && has node.getArgs.back?.get! takesNames then
    return "has a notation for more than a plain term: it may hold no tactic, option, `open` or local definition"
  if isKind node "namedName" ||
      isKind node "openRenamingItem" && (plainWords.contains node[2].getId || !node[2].getId.isAtomic) then
    return "gives something a name by which it could pass for one of Lean's own"
  if !withTypes && isKind node "sectionHeader" && has node fun it => it.isAtom && it.getAtomVal != "noncomputable" then
    return "opens a section that changes who can use the task's declarations"
  if node[0].getAtomVal == "set_option" && !options.any (·.isPrefixOf node[1].getId) then
    return s!"sets the option `{node[1].getId}`; only limits, linters and printing may be set"
  guard ((isKind node "attrInstance" || isKind node "eraseAttr") && !attributes.contains (firstWord node[1]))
  return s!"uses the attribute `{firstWord node[1]}`, which is not allowed"

def offencesIn (withTypes : Bool) (own : Own) (scope : Options) (stx : Syntax) : Array Offence := Id.run do
  let isJoined := (parts stx).size > 1
  let isInstance (part : Syntax) := makesAnInstance part || !isKind part "attribute" && hasWord part ["instance"]
  let own := if isJoined && (parts stx).any isInstance then { own with classes := #["Coe"] } else own
  let mut found := (parts stx).filterMap fun part => (commandOffence? withTypes part).map (⟨·, part⟩)
  if isJoined && (parts stx).any fun part => scoping.any (isKind part) then
    found := found.push ⟨"opens or closes a scope with `in`, which is not allowed", stx⟩
  let runsDocs := scope.getBool `doc.verso || hasWord stx ["verso"]
  for part in (parts stx).filter isTheorem do
    if let some node := (valueOf part).find? (isKind · "attrInstance") then
      found := found.push ⟨"gives an attribute inside a proof, which Lean does not allow", node⟩
  for node in (mkNullNode #[stx]).topDown do
    -- A word offends with what it applies to.
    for child in node.getArgs do
      if let some reason := nodeOffence? withTypes own child then
        found := found.push ⟨reason, if child.isAtom || child.isIdent then node else child⟩
    if runsDocs && (isKind node "docComment" || isKind node "moduleDoc") then
      found := found.push ⟨"has a doc comment of its own, which this file runs as code", node⟩
  return found

/--
Why a new constant may not stay. Tactics such as `aesop` can be told to run a definition of one of Lean's own
types, and the compiler takes `f._unsafe_rec` for the code of `f`.
-/
def objectionToAdded? (env : Environment) (info : ConstantInfo) : Option String := do
  let name := (privateToUserName? info.name).getD info.name
  let last := lastComponent name
  let isJustALemma := (info matches .thmInfo _) && (env.find? name.getPrefix).all (· matches .inductInfo _) &&
    !["_unsafe_rec", "_sunfold", "_default", "_override", "_impl"].contains last
  if !name.isAtomic && last.startsWith "_" && !last.startsWith keptExample && !isJustALemma then
    return s!"declares `{name}`, a name that Lean keeps for itself"
  let value ← match info with | .defnInfo it => some it.value | .opaqueInfo it => some it.value | _ => none
  let spaces := [`Lean.Elab, `Lean.Meta, `Lean.Core, `Lean.Syntax, `Lean.TSyntax, `Lean.Expr, `Lean.MVarId, `Aesop]
  guard ((info.type.getUsedConstants ++ value.getUsedConstants).any fun used => spaces.any (·.isPrefixOf used))
  return s!"adds the metaprogram `{name}`, which a tactic could run"

end Refold
