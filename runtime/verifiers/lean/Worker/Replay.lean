import Worker.Compare

/-! Having the kernel check a candidate's declarations on top of the imports, and finding their axioms. -/

open Lean

namespace Refold

structure Imports where
  env : Environment
  /-- With the proofs that a `module` does not see. -/
  whole : IO Environment
  axioms : IO.Ref (Table Name (Array Name))

def union (all more : Array Name) : Array Name :=
  more.foldl (fun all name => if all.contains name then all else all.push name) all

/-- An inductive type is taken together with its constructors and the rest of its mutual block. -/
def declarationOf (env : Environment) : ConstantInfo → Declaration
  | .axiomInfo it => .axiomDecl it
  | .thmInfo it => .thmDecl it
  | .opaqueInfo it => .opaqueDecl it
  | .defnInfo it => .defnDecl it
  | .quotInfo _ => .quotDecl
  | .inductInfo it => block it.name
  | .ctorInfo it => block it.induct
  | .recInfo it => block it.all.head!
where
  find (name : Name) := (env.constants.find? name).get!
  block (name : Name) : Declaration :=
    let it := (find name).inductiveVal!
    let types := it.all.map fun name =>
      { name, type := (find name).type, ctors := (find name).inductiveVal!.ctors.map fun c => ⟨c, (find c).type⟩ }
    .inductDecl it.levelParams it.numParams types false

def termsOf (env : Environment) (info : ConstantInfo) : List Expr := (contents (declarationOf env info)).2

/-- `memo` holds for every environment in which the names in it stand for the same constants. -/
partial def axiomsIn (env : Environment) (memo : IO.Ref (Table Name (Array Name)))
    (elsewhere : Name → IO (Option (Array Name))) (name : Name) : IO (Array Name) := do
  if let some known := lookup (← memo.get) name then return known
  let found ← (← elsewhere name).getDM do
    let some info := env.constants.find? name | throw (IO.userError s!"unknown constant {name}")
    let (names, terms) := contents (declarationOf env info)
    (mentions terms).foldlM (init := if info matches .axiomInfo _ then #[name] else #[]) fun all used =>
      if names.contains used then pure all else union all <$> axiomsIn env memo elsewhere used
  memo.modify (·.insert name found)
  return found

def Imports.axiomsOf? (imports : Imports) (name : Name) : IO (Option (Array Name)) := do
  unless imports.env.constants.contains name do return none
  if let some known := lookup (← imports.axioms.get) name then return known
  if let some found := recordedAxioms? imports.env name then
    imports.axioms.modify (·.insert name found)
    return found
  axiomsIn (← imports.whole) imports.axioms (fun _ => pure none) name

def standardAxioms := [``propext, ``Classical.choice, ``Quot.sound]

/-- Whether a library declared the axiom. Lean's own others, and those that tactics make, trust the compiler. -/
def Imports.declares (imports : Imports) (name : Name) : IO Bool := do
  let env ← if imports.env.constants.contains name then pure imports.env else imports.whole
  let some index := env.getModuleIdxFor? name | return false
  let library := env.header.moduleNames[index.toNat]!.getRoot
  return !name.components.contains `_native && ![`Init, `Std, `Lean].contains library

/-- The kernel would run compiled code for these. -/
def nativeNames := [`Lean.reduceBool, `Lean.reduceNat, `Lean.ofReduceBool, `Lean.ofReduceNat]

/-- The kernel computes with these by name, whatever they are defined to be. -/
def builtInNames : List Name :=
  [`Nat, `String, `String.mk, `String.ofList, `Char.ofNat, `eagerReduce] ++
    [`add, `sub, `mul, `div, `mod, `gcd, `beq, `ble, `land, `lor, `xor, `shiftLeft, `shiftRight, `pow, `log2].map
      (`Nat ++ ·)

/--
The imports with the entries on top. A theorem that trusts the compiler is only assumed, and so counts as an
axiom. The worker's kernel has kept to the file's limits, so this one needs none.
-/
def replay (imports : Imports) (entries : List Entry) : IO Environment := do
  let options : Options := ({} : Options).setBool `Elab.async false |>.setBool `warn.sorry false
  let options := (options.set `maxHeartbeats (0 : Nat)).set `maxRecDepth 1000000
  let add (entry : Entry) : CoreM Unit := do
    let (names, terms) := contents entry.declaration
    if let some name := names.find? fun name => entry.audited && builtInNames.contains name then
      throwError "it declares `{name}`, which is built into the kernel"
    let declaration ← match (mentions terms).find? nativeNames.contains, entry.declaration with
      | none, declaration => pure declaration
      | some native, .thmDecl it =>
        if it.type.getUsedConstants.any nativeNames.contains then throwError "`{it.name}` uses `{native}`"
        pure (.axiomDecl { it.toConstantVal with isUnsafe := false })
      | some native, _ => throwError "`{names.head!}` uses `{native}`"
    withOptions (fun _ => options) (addDecl declaration)
  return (← inCore imports.env options (entries.forM add)).2

end Refold
