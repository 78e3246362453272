import Lean

/-! Describes compiled modules without importing them. Given LIST and OUT, it reads the path of one
`.olean` a line from LIST, and writes one JSON line for each to OUT. It prints the tactics that are built in. -/

open Lean

/-- From Lean 4.20, a module may keep its proofs and private definitions in further files. -/
def readParts (files : Array System.FilePath) : IO (Array (ModuleData × CompactedRegion)) := by
  first | exact readModuleDataParts files | exact files.mapM readModuleData

unsafe def entries {α β σ} (data : ModuleData) (extension : PersistentEnvExtension α β σ) : Array α :=
  match data.entries.find? (·.1 == extension.name) with
  | some (_, found) => unsafeCast found
  | none => #[]

def globals {α} (all : Array (ScopedEnvExtension.Entry α)) : Array α :=
  all.filterMap fun | .global entry => some entry | _ => none

def kind : ConstantInfo → String
  | .thmInfo _ => "theorem" | .defnInfo _ => "def" | .inductInfo _ => "inductive" | .ctorInfo _ => "constructor"
  | .axiomInfo _ => "axiom" | .recInfo _ => "recursor" | _ => "opaque"

def opening : BinderInfo → String
  | .default => "(" | .implicit => "{" | .strictImplicit => "⦃" | .instImplicit => "["

def binders (found : Array String) : Expr → Array String × Expr
  | .forallE name _ body info => binders (found.push (opening info ++ name.eraseMacroScopes.toString)) body
  | .mdata _ body => binders found body
  | conclusion => (found, conclusion)

/-- What a theorem rewrites, and to what. One that is no equation rewrites its whole conclusion. -/
def sides (conclusion : Expr) : Expr × Expr :=
  if conclusion.isAppOfArity ``Eq 3 || conclusion.isAppOfArity ``Iff 2 then
    (conclusion.appFn!.appArg!, conclusion.appArg!)
  else (conclusion, .bvar 0)

def names (expression : Expr) : Json := toJson expression.getUsedConstants

def describe (info : ConstantInfo) : Json :=
  let (bound, conclusion) := binders #[] info.type
  let value := match info with | .thmInfo own => own.value | .defnInfo own => own.value | _ => .bvar 0
  .arr #[toJson info.name, kind info, toJson bound, toJson info.type.hash.toNat, names info.type,
    names (sides conclusion).1, names (sides conclusion).2, names value]

/-- The words that a piece of syntax may begin with. -/
partial def leaders (parser : Expr) : Array String :=
  let arguments := parser.getAppArgs
  if parser.isAppOf ``ParserDescr.symbol || parser.isAppOf ``ParserDescr.nonReservedSymbol then
    match arguments[0]! with | .lit (.strVal word) => #[word] | _ => #[]
  else if parser.isAppOfArity ``ParserDescr.binary 3 then
    let isChoice := arguments[0]!.find? (· == mkStrLit "orelse") |>.isSome
    leaders arguments[1]! ++ if isChoice then leaders arguments[2]! else #[]
  else if [``ParserDescr.node, ``ParserDescr.nodeWithAntiquot, ``ParserDescr.unary].any parser.isAppOf then
    leaders parser.appArg!
  else #[]

unsafe def tactics (data : ModuleData) : Array String := Id.run do
  let mut found := #[]
  for entry in globals (entries data Parser.parserExtension.ext) do
    if let .parser `tactic name _ := entry then
      if let some (.defnInfo parser) := data.constants.find? (·.name == name) then
        found := found ++ leaders parser.value
  return found

unsafe def summary (exported whole : ModuleData) : Json :=
  let deprecations := (entries whole Linter.deprecatedAttr.ext).map fun (name, entry) =>
    Json.arr #[toJson name, toJson entry.newName?, toJson entry.text?, toJson entry.since?]
  let simp := (globals (entries whole Meta.simpExtension.ext)).filterMap fun
    | .thm rule => some rule.origin.key | .toUnfold name => some name | _ => none
  let instances := (globals (entries whole Meta.instanceExtension.ext)).filterMap (·.globalName?)
  let exposed := exported.constants.filterMap fun | .defnInfo info => some info.name | _ => none
  Json.mkObj [
    ("imports", toJson (whole.imports.map fun each => (each.module, toString (repr each)))),
    ("constants", .arr ((whole.constants.filter (!·.name.isInternal)).map describe)),
    ("deprecations", .arr deprecations), ("simp", toJson simp), ("instances", toJson instances),
    ("protected", toJson (entries whole protectedExt : Array Name)), ("exposed", toJson exposed),
    ("tactics", toJson (tactics whole))]

/-- Nothing of the module may be in use once its regions are freed, so only they leave this function. -/
@[noinline] unsafe def write (out : IO.FS.Handle) (olean : String) : IO (Array CompactedRegion) := do
  let files := #[olean, olean ++ ".server", olean ++ ".private"].map System.FilePath.mk
  let parts ← readParts (← files.filterM (·.pathExists))
  let data := parts.map (·.1)
  out.putStrLn (summary data[0]! data[data.size - 1]!).compress
  return parts.map (·.2)

unsafe def main (arguments : List String) : IO Unit := do
  let [list, out] := arguments | throw (.userError "usage: LIST OUT")
  let out ← IO.FS.Handle.mk out .write
  for olean in ← IO.FS.lines list do
    -- One that another release of Lean compiled cannot be read, nor imported.
    let regions ← try write out olean catch _ => out.putStrLn "null" *> pure #[]
    regions.reverse.forM (·.free)
  out.flush
  let categories := (Parser.parserExtension.getState (← mkEmptyEnvironment)).categories
  let builtin := (categories.find? `tactic).elim [] (·.tables.leadingTable.toList.map (·.1.toString false))
  IO.println (toJson builtin).compress
