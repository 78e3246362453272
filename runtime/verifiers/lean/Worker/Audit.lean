import Worker.Protocol

/-! What a command added to the environment, and whether the kernel agrees. -/

open Lean

namespace Refold

/-- The entries of `new` outside the branches that it shares with `old`. -/
private unsafe def unshared (old new : PersistentHashMap.Node Name ConstantInfo) : Array ConstantInfo :=
  if ptrEq old new then #[] else
  match new with
  | .collision _ values _ => values
  | .entries entries => entries.zipIdx.flatMap fun
    | (.null, _) => #[]
    | (.entry _ value, _) => #[value]
    | (.ref child, index) =>
      let oldEntry := if let .entries oldEntries := old then oldEntries[index]? else none
      unshared (if let some (.ref oldChild) := oldEntry then oldChild else .entries #[]) child

def addedConstants (before after : Environment) : Array ConstantInfo :=
  let old := before.toKernelEnv.constants.map₂
  let changed := unsafe unshared old.root after.toKernelEnv.constants.map₂.root
  changed.filter (!old.contains ·.name) |>.qsort (·.name.lt ·.name)

private instance : MonadEnv (StateM Environment) := { getEnv := get, modifyEnv := modify }

def placeOf? (env : Environment) (name : Name) : Option Place :=
  let ranges := (findDeclarationRangesCore? name : StateM Environment _).run' (env.setExporting false)
  ranges.run.map fun found => (found.selectionRange.pos.line, found.selectionRange.pos.column)

/-- Whether Lean made the constant for its own use, as it does matchers and equations. -/
def isAuxiliary (env : Environment) (name : Name) : Bool :=
  let plain := privateToUserName name
  (plain.isInternalDetail || [name, plain].any (isReservedName env)) && (placeOf? env name).isNone

def axiomsOf (env : Environment) (name : Name) : Array Name :=
  (collectAxioms name : StateM Environment _).run' env

/-- A term in full, less what another proof may change: the names of binders and of auxiliary constants. -/
partial def spell (env : Environment) (term : Expr) (out : String := "") : String :=
  let all (tag : String) (children : List Expr) :=
    (children.foldl (fun out e => spell env e out) (out ++ tag)).push ')'
  match term with
  | .const name levels =>
    match env.toKernelEnv.constants.map₂.find? name |>.filter fun _ => isAuxiliary env name with
    | some (.thmInfo _) => out ++ "(proof)"
    | some (.defnInfo definition) => all "(aux" [definition.value]
    | _ => out ++ s!"({name} {levels})"
  | .app function argument => all "(" [function, argument]
  | .lam _ type body _ => all "(fun" [type, body]
  | .forallE _ type body binder => all s!"(all {binder.toUInt64}" [type, body]
  | .letE _ type value body _ => all "(let" [type, value, body]
  | .proj _ index inner => all s!"(proj {index}" [inner]
  | .mdata _ inner => spell env inner out
  | atom => out ++ s!"({atom})"

/-- Has the kernel check `added` again, on top of `before`. Returns the constants that it had to unfold. -/
def replay (before : Environment) (added : Array ConstantInfo) : IO (List Name) := do
  let counting := Environment.ofKernelEnv (before.toKernelEnv.resetDiag.enableDiag true)
  let replayed ← counting.replay (added.foldl (fun all info => all.insert info.name info) {})
  return replayed.toKernelEnv.diagnostics.unfoldCounter.toList.map (·.1)

/-- Whether the kernel needs more of some proof from this file than its statement. -/
def opensAProof (before : Environment) (added : Array ConstantInfo) : BaseIO Bool := do
  if added.isEmpty then return false
  let .ok unfolded ← (replay before added).toBaseIO | return true
  return unfolded.any fun name => before.toKernelEnv.constants.map₂.find? name matches some (.thmInfo _)

end Refold
