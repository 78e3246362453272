import Worker.Compat

/-! What refold asks of a process, and what it hears back. `messages.py` holds the other side. -/

open Lean

namespace Refold

structure Request where
  /-- Starts every line of the answer, so that nothing a proof prints can pass for one. -/
  nonce : String
  /-- `survey` and `audit` read only the task. `attempt` reads the candidate, and ends the trust in a process. -/
  kind : String
  /-- Empty where a candidate is audited by itself. -/
  task : String
  required : Array String
  path : String
  «module» : String
  options : Array (String × String)
  libraries : Array String
  plugins : Array String
  milliseconds : Nat
  /-- Whether to elaborate every proof of the file, to its end, and an attempt just as `lean` does. -/
  exact : Bool
  candidate : String
  /-- How many bytes the two texts share at their starts, and at their ends. -/
  samePrefix : Nat
  sameSuffix : Nat
  /-- `proofs`, `types` (which may be declared too) or `off`. -/
  guard : String
  /-- For an audit: the bytes of the task that the candidate's terms cover. -/
  since : Nat
  through : Nat
  /-- For an audit that may go by a sketch of the task: the last words of the theorems that it should keep. -/
  keep : Option (Array String)
  /-- How many bytes of terms follow the request. -/
  size : Nat
  deriving FromJson

structure Note where
  severity : String := "error"
  line : Nat
  column : Nat
  endLine : Option Nat := none
  endColumn : Option Nat := none
  message : String
  goals : Array String := #[]
  isSyntax : Bool := false
  deriving ToJson

def Note.isError (note : Note) : Bool := note.severity == "error"

/-- What Lean said of the commands that a candidate may write. -/
structure Work where
  notes : Array Note := #[]
  /-- Each `sorry` and `admit`, with its goal. -/
  placeholders : Array Note := #[]
  /-- Whether a term holds a `sorry`, however it got there. -/
  unproved : Bool := false
  timedOut : Bool := false
  effort : Nat := 0
  deriving ToJson

def Work.isSound (work : Work) : Bool :=
  !(work.notes.any (·.isError) || work.unproved || work.timedOut) && work.placeholders.isEmpty

instance : Append Work where
  append a b := ⟨a.notes ++ b.notes, a.placeholders ++ b.placeholders, a.unproved || b.unproved,
    a.timedOut || b.timedOut, a.effort + b.effort⟩

structure Report where
  work : Work := {}
  /-- Why the candidate is rejected. -/
  objections : Array String := #[]
  /-- Errors outside what may be written: the task's own in a survey, and new ones in an attempt. -/
  elsewhere : Array Note := #[]
  axioms : Array String := #[]
  /-- Whether a shortcut may have changed the answer, so that it must be asked again, exactly. -/
  inDoubt : Bool := false
  /-- A survey's required declarations, and those of them that fail or lack data. -/
  required : Array String := #[]
  failing : Array String := #[]
  holes : Array String := #[]
  unrepairable : String := ""
  /-- A required name that the file does not have, or that has no proof. -/
  badName : String := ""
  badImports : String := ""
  /-- The bytes of the task that an attempt elaborated anew. Before and after, the candidate says the same. -/
  since : Nat := 0
  through : Nat := 0
  /-- Whether the remainder could notice the attempt without looking into a proof. -/
  noticeable : Bool := false
  /-- Whether the kernel might have to unfold the new proof of a required theorem. -/
  unfoldable : Bool := false
  /-- Whether code ran that the guard would have refused. -/
  spent : Bool := false
  /-- Every imported module, in a process's first answer. -/
  modules : Array String := #[]
  crash : String := ""
  /-- How many bytes of terms follow the report. -/
  size : Nat := 0
  deriving ToJson

end Refold
