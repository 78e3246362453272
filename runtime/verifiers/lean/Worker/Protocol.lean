import Lean

/-! What refold asks of a worker, and what it hears back. `report.py` holds the other side. -/

open Lean

namespace Refold

/-- A line from 1 and a column from 0. -/
abbrev Place := Nat × Nat

/-- What text that nobody vouches for may hold. -/
structure Rules where
  commands : Array String
  forbidden : Array String
  /-- Where the tactic options begin whose values are known to be plain data. -/
  plainOptions : Array Place
  /-- Where protected tokens begin after untrusted text. -/
  anchors : Array Place
  deriving FromJson

structure Request where
  /-- Starts every line of the answer, so that nothing a proof prints can pass for one. -/
  nonce : String
  text : String
  path : String
  «module» : String
  options : Array (String × String)
  milliseconds : Nat
  /-- The required declarations and the added lemmas. -/
  editable : Array (Place × Place)
  /-- Protected declarations whose meaning is to be reported. -/
  watched : Array (Place × Place)
  /-- The text that the task does not have. With none, this is a task's own file. -/
  untrusted : Array (Place × Place)
  /-- Where the protected commands begin that fail in the task too. -/
  tolerated : Array Place
  /-- Whether to go on to the end of the file even if an editable command fails. -/
  whole : Bool
  rules : Rules
  deriving FromJson

structure Note where
  severity : String
  line : Nat
  column : Nat
  endLine : Option Nat := none
  endColumn : Option Nat := none
  message : String
  goals : Array String := #[]
  deriving ToJson

structure Constant where
  name : String
  place : Place
  statement : String
  value : String
  axioms : Array String
  /-- The declarations that the statement mentions and that are not proved. -/
  unfounded : Array String
  deriving ToJson

structure Report where
  notes : Array Note := #[]
  /-- The goals at placeholders. -/
  holes : Array Note := #[]
  /-- The declarations that hold a `sorry` themselves. -/
  unproved : Array Place := #[]
  constants : Array Constant := #[]
  importedAxioms : Array String := #[]
  reachedEnd : Bool := false
  refusal : String := ""
  badImports : String := ""
  timedOut : Bool := false
  crash : String := ""
  effort : Nat := 0
  deriving ToJson

abbrev Ranges := Array Syntax.Range

def Place.offset (map : FileMap) : Place → String.Pos.Raw
  | (line, column) => map.ofPosition ⟨line, column⟩

def Ranges.of (map : FileMap) (spans : Array (Place × Place)) : Ranges :=
  spans.map fun (start, stop) => ⟨start.offset map, stop.offset map⟩

def Ranges.hold (ranges : Ranges) (position : String.Pos.Raw) : Bool :=
  ranges.any (·.contains position)

def Ranges.meet (ranges : Ranges) (start stop : String.Pos.Raw) : Bool :=
  ranges.any fun range => range.start < stop && start < range.stop

end Refold
