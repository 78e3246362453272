import Lean

/-! All that differs between Lean's releases, from 4.9 on. The other modules use only what they share. -/

open Lean Elab

/-- The first command from Lean 4.`minor` on, and the second before that. Both must parse everywhere. -/
macro "#since " minor:num newer:command " #before " older:command : command =>
  return if version.minor ≥ minor.getNat then newer else older

namespace Refold

-- Places in a text are byte offsets here, as the type of Lean's own was renamed.
#since 25 def slice (text : String) (start stop : Nat) : String := String.Pos.Raw.extract text ⟨start⟩ ⟨stop⟩
#before def slice (text : String) (start stop : Nat) : String := text.extract ⟨start⟩ ⟨stop⟩

#since 12 abbrev Table (α β : Type) [BEq α] [Hashable α] := Std.HashMap α β
#before abbrev Table (α β : Type) [BEq α] [Hashable α] := Lean.HashMap α β

#since 12 @[inline] def lookup [BEq α] [Hashable α] (table : Table α β) (key : α) : Option β := table.get? key
#before @[inline] def lookup [BEq α] [Hashable α] (table : Table α β) (key : α) : Option β := table.find? key

/-- The messages of one command, with those of the tasks that it started. -/
def ownMessages (state : Command.State) : Array Message := state.messages.toList.toArray

#since 19 def messagesOf (state : Command.State) : Array Message :=
  let all := state.snapshotTasks.foldl (init := ownMessages state) fun all task =>
    task.get.getAll.foldl (fun all snapshot => all ++ snapshot.diagnostics.msgLog.unreported.toArray) all
  all.filter (!·.isSilent)
#before def messagesOf (state : Command.State) : Array Message := ownMessages state

#since 19 def withoutTasks (state : Command.State) : Command.State := { state with snapshotTasks := #[] }
#before def withoutTasks (state : Command.State) : Command.State := state

#since 19 def cancelTasks (state : Command.State) : IO Unit := state.snapshotTasks.forM (·.cancelRec)
#before def cancelTasks (_ : Command.State) : IO Unit := pure ()

#since 19 def infoTreesOf (state : Command.State) : PersistentArray InfoTree := state.infoState.substituteLazy.get.trees
#before def infoTreesOf (state : Command.State) : PersistentArray InfoTree := state.infoState.trees

/-- With each proof in a thread of its own, as `lean` has it unless the file says otherwise. -/
def withThreads (options : Options) : Options :=
  if version.minor < 19 || options.contains `Elab.async then options else options.setBool `Elab.async true

#since 22 def privateView (env : Environment) : Environment := env.setExporting false
#before def privateView (env : Environment) : Environment := env

#since 18 def loadPlugins (paths : Array System.FilePath) : IO Unit := withImporting (paths.forM (loadPlugin ·))
#before def loadPlugins (paths : Array System.FilePath) : IO Unit := paths.forM (loadDynlib ·)

-- Before, a theorem took the variables that its proof used.
#since 12 def including (scope : Command.Scope) (ids : List Name) : Command.Scope :=
  { scope with includedVars := ids }
#before def including (scope : Command.Scope) (_ : List Name) : Command.Scope := scope

/-- Whether later commands see nothing of a proof but whether it is `rfl`. Before, `dsimp` read its term. -/
def proofsAreHidden : Bool := version.minor ≥ 23

-- A `module` sees imported theorems as axioms, so their proofs are imported apart.
#since 22 def withImportedProofs (env : Environment) : IO Environment :=
  if env.header.isModule then importModules env.header.imports {} (leakEnv := true) else pure env
#before def withImportedProofs (env : Environment) : IO Environment := pure env

-- From this release on, each module records the axioms of its constants.
#since 30 def recordedAxioms? (env : Environment) (name : Name) : Option (Array Name) :=
  let _ : MonadEnv (StateM Environment) := { getEnv := get, modifyEnv := modify }
  some ((collectAxioms name : StateM Environment _).run' env)
#before def recordedAxioms? (_ : Environment) (_ : Name) : Option (Array Name) := none

/-- Older releases do not tag this message. -/
def untaggedSorryWarning := "declaration uses 'sorry'"

/-- Up to 4.21, the compiler kept its stages as constants, which are not well typed. -/
def isCompilerStage (info : ConstantInfo) : Bool :=
  info.isUnsafe && (info.name matches .str _ "_cstage1" | .str _ "_cstage2")

end Refold
