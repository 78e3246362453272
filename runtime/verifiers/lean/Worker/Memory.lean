import Worker.Step

/-!
The commands that a worker has elaborated, found again in two ways.

By *lineage*: the same text came before, so the state after the command can be used as it is.

By *view*: what came before differs only inside proofs. A view names all that later commands can see:
the text outside proofs, and the constants that were declared. A command that passed under a view, and
looked into no proof, passes again under it, and need not be elaborated.
-/

open Lean Elab

namespace Refold

structure Node where
  id : Nat
  text : String
  /-- What followed it when it was last parsed. The parser may have looked that far. -/
  ahead : IO.Ref String
  place : Position
  before : Command.State
  outcome : Outcome
  recovering : Bool
  malformed : Bool
  terminal : Bool
  isTheorem : Bool
  unproved : Array Place
  view : Option Nat
  /-- Whether its outcome holds wherever its view does. -/
  isPortable : IO Bool

structure Memory where
  roots : Std.HashMap String (Nat × Command.State) := {}
  byLineage : Std.HashMap Nat (Array Node) := {}
  byView : Std.HashMap Nat (Array Node) := {}
  views : Std.HashMap (Nat × String) Nat := {}
  /-- How many ids have been given out, to nodes and views alike. -/
  size : Nat := 0

def Memory.capacity := 12000

def freshId (memory : IO.Ref Memory) : BaseIO Nat :=
  memory.modifyGet fun known => (known.size, { known with size := known.size + 1 })

def lookahead := 160

def slice (text : String) (start stop : String.Pos.Raw) : String :=
  String.Pos.Raw.extract text start stop

def textAhead (text : String) (start : String.Pos.Raw) : String :=
  (Substring.Raw.take ⟨text, start, text.rawEndPos⟩ lookahead).toString

private def standsAt (text : String) (start : String.Pos.Raw) (part : String) : Bool :=
  slice text start (start + part) == part

/-- Whether the command at `start` is this one. -/
def Node.isAt (node : Node) (input : Parser.InputContext) (start : Parser.ModuleParserState) :
    BaseIO Bool := do
  let text := input.inputString
  let stop := start.pos + node.text
  unless standsAt text start.pos node.text do return false
  unless (input.fileMap.toPosition start.pos).column == node.place.column do return false
  let ahead ← node.ahead.get
  let isAllItSaw := ahead.length == lookahead || stop + ahead == text.rawEndPos
  if isAllItSaw && standsAt text stop ahead then return true
  if node.malformed || node.terminal then return false
  let parsed := parse input node.before start
  if parsed.next.pos != stop || parsed.errors.hasErrors then return false
  node.ahead.set (textAhead text stop)
  return true

/-- What later commands can see of this one. A proof by `rfl` shows: it lets `dsimp` use the theorem. -/
def appearance (text : String) (start : String.Pos.Raw) (parsed : Parsed) (outcome : Outcome) : String :=
  let env := outcome.state.env
  let declared := outcome.added.filter (!isAuxiliary env ·.name) |>.map fun info =>
    s!"{info.name} {info.levelParams} {info.type.hash} {info matches .thmInfo _}"
  let hidden? := proofOf? parsed.stx |>.filter fun proof =>
    proof[1].getId != `rfl && (proof.find? (·.isOfKind ``Parser.Term.attributes)).isNone
  match hidden?.bind (·.getPos?) with
  | some proof => s!"{declared} {(slice text start proof).trimAsciiEnd}"
  | none => s!"{declared} {outcome.failed} {(slice text start parsed.next.pos).trimAsciiEnd}"

def viewAfter (memory : IO.Ref Memory) (view : Nat) (appearance : String) : BaseIO Nat := do
  if let some known := (← memory.get).views[(view, appearance)]? then return known
  let id ← freshId memory
  memory.modify fun known => { known with views := known.views.insert (view, appearance) id }
  return id

/-- An action that is run when it is first needed, and not again. -/
def once (action : IO Bool) : BaseIO (IO Bool) := do
  let pending ← IO.mkRef action
  return do
    let result ← (← pending.get)
    pending.set (pure result)
    return result

def remember (memory : IO.Ref Memory) (lineage view : Option Nat) (node : Node) : BaseIO Unit :=
  memory.modify fun known => Id.run do
    let mut known := known
    if let some parent := lineage then
      known := { known with byLineage := known.byLineage.alter parent (·.getD #[] |>.push node) }
    if let some view := view then
      let isAlike (other : Node) := other.text == node.text && other.outcome.failed == node.outcome.failed
      unless (known.byView.getD view #[]).any isAlike do
        known := { known with byView := known.byView.alter view (·.getD #[] |>.push node) }
    return known

end Refold
