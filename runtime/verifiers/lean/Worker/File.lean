import Worker.Step

/-!
Reading a task's file command by command, and remembering it.

What is remembered is a tree. A *node* is a state of Lean, and a *step* is a command that was parsed there.
Unless the reading is exact, a theorem is only stated, and its proof waits until something rests on it. Steps
that state the same theorem lead to one node, so all the tasks made from a file share one reading of it.
An audit needs only what the task means, so it first tries a *sketch*, which omits the theorems that nothing
but proofs names, and skips the tactic proofs inside definitions too.
-/

open Lean Elab

namespace Refold

structure Node where
  id : Nat
  state : Command.State
  /-- How many examples and nameless instances came before. -/
  examples : Nat := 0
  instances : Nat := 0
  hasSkipped := false
  blocked : NameSet := {}
  /-- In a sketch, the last word of each omitted theorem's name. -/
  omitted? : Option NameSet := none
  /-- Whether a command failed that might have passed with no proof skipped. -/
  inDoubt := false

structure Step where
  parsed : Parsed
  text : String
  /-- What followed it when it was last parsed. The parser may have looked that far. -/
  ahead : IO.Ref String
  before : Node
  /-- As `required` names them, each with its declaration. -/
  names : Array (String × Syntax)
  full : IO Outcome
  /-- As `full`, with the goals at errors and placeholders. -/
  shown : IO Outcome
  stub? : Option (IO Outcome)
  afterFull : IO Node
  /-- Whether a reading has gone on from `full`. -/
  isProved : IO.Ref Bool
  /-- If the proof can be skipped. -/
  afterStub? : Option (IO Node)
  isOmitted : Bool

structure Memory where
  roots : Table (String × String) Node := {}
  steps : Table Nat (Array Step) := {}
  stubs : Table (Nat × String) (IO Outcome × IO Node) := {}
  /-- How many nodes have been made. -/
  size : Nat := 0
  /-- The time limit that a remembered command ran past, if one did. -/
  exceeded : Option Nat := none

def Memory.capacity := 12000
private def stepsPerNode := 64
def lookahead := 160

/-- An action that is run when it is first needed, and not again. -/
def once (action : IO α) : BaseIO (IO α) := do
  let result ← IO.mkRef none
  return do
    if let some known ← result.get then return known
    let found ← action
    result.set (some found)
    return found

def freshId (memory : IO.Ref Memory) : BaseIO Nat :=
  memory.modifyGet fun known => (known.size, { known with size := known.size + 1 })

def isNameless (part : Syntax) : Bool := isProvable part && (declaredName? .anonymous part).isNone

def namesIn (node : Node) (space : Name) (stx : Syntax) : Array (String × Syntax) :=
  (parts stx).filterMap fun part =>
    if isExample part then some (s!"example#{node.examples + 1}", part)
    else if keywordOf part == "instance" && isNameless part then some (s!"instance#{node.instances + 1}", part)
    else (declaredName? space part).map fun name => (name.toString (escape := false), part)

def Node.counting (node : Node) (stx : Syntax) : Node :=
  let count (keyword : String) := ((parts stx).filter fun part => keywordOf part == keyword && isNameless part).size
  { node with examples := node.examples + count "example", instances := node.instances + count "instance" }

private def Node.next (node : Node) (memory : IO.Ref Memory) (stx : Syntax) (outcome : Outcome) : IO Node :=
  return { node.counting stx with
    id := ← freshId memory, state := outcome.state, blocked := outcome.blocked
    inDoubt := node.inDoubt || outcome.failed && outcome.inDoubt }

/-- A broken theorem that Lean did not declare is stated instead, so that what follows does not fail with it. -/
def orStated (outcome : Outcome) (stub? : Option (IO Outcome)) : IO Outcome := do
  let some stub := stub?.filter fun _ => outcome.failed && outcome.declared.isEmpty | return outcome
  return { ← stub with work := outcome.work, trace := outcome.trace, inDoubt := outcome.inDoubt }

def stated (session : Session) (parsed : Parsed) (state : Command.State) (exampleId : String)
    (blocked : NameSet) : Option (IO Outcome) :=
  (stubOf? parsed.stx).map fun stx => do
    let manner : Manner := { deadline := ← session.deadline, isStub := true, exampleId, blocked }
    elaborate session { parsed with stx, errors := #[] } state manner

/-- The words that a sketch has omitted after this command, if it omits the command. -/
private def Node.omitting? (node : Node) (keep : Array String) (stx last : Syntax) : Option NameSet := do
  let name ← declaredName? node.state.scopes.head!.currNamespace last
  guard (isTheorem last && (stubOf? stx).isSome && !hasLocalDefinitions stx && !keep.contains (lastComponent name))
  guard (!hasWord (modifiersOf last) ["instance", "csimp"])
  guard (name.isAtomic || node.state.env.isNamespace name.getPrefix)
  return (← node.omitted?).insert (.mkSimple (lastComponent name))

private def makeStep (session : Session) (memory : IO.Ref Memory) (text : String) (parsed : Parsed) (node : Node) :
    IO Step := do
  let { stx, start, .. } := parsed
  let exampleId := toString (node.examples + 1)
  let last := (parts stx).back?.getD .missing
  let omitted? := (← session.request.get).keep.bind (node.omitting? · stx last)
  let mut stub? := none
  let mut afterStub? := none
  if let some action := stated session parsed node.state exampleId node.blocked then
    let key := (node.id, slice text start (((signatureOf last).getTailPos?.map (·.byteIdx)).getD parsed.stop))
    let (stub, after) ← (lookup (← memory.get).stubs key).getDM do
      let stub ← once action
      let after ← once do
        if omitted?.isSome then return { node with id := ← freshId memory, omitted?, hasSkipped := true }
        let nothing : Outcome :=
          { state := node.state, env := node.state.env, added := #[], work := {}, blocked := node.blocked }
        let outcome ← if isExample last then pure nothing else stub
        return { ← node.next memory stx outcome with hasSkipped := true }
      memory.modify fun known => { known with stubs := known.stubs.insert key (stub, after) }
      pure (stub, after)
    stub? := some stub
    if omitted?.isSome || isExample last || proofsAreHidden && !isRfl last && !hasLocalDefinitions stx then
      afterStub? := some after
  let inFull (withGoals : Bool) : IO Outcome := do
    let manner : Manner := { deadline := ← session.deadline, withGoals, exampleId, blocked := node.blocked }
    let outcome ← elaborate session parsed node.state manner
    if outcome.work.timedOut then
      let limit := (← session.request.get).milliseconds
      memory.modify ({ · with exceeded := limit })
    orStated outcome stub?
  let hasPlaceholder := !(placeholdersIn stx).isEmpty
  let full ← once (inFull hasPlaceholder)
  let shown ← if hasPlaceholder then pure full else once (inFull true)
  let isProved ← IO.mkRef false
  return {
    isProved, parsed, before := node, full, shown, stub?, afterStub?, isOmitted := omitted?.isSome
    text := slice text start parsed.stop, ahead := ← IO.mkRef (slice text parsed.stop (parsed.stop + lookahead))
    names := namesIn node node.state.scopes.head!.currNamespace stx
    afterFull := ← once do node.next memory stx (← full) <* isProved.set true }

/-- A place in a task's file. -/
structure Reader where
  session : Session
  memory : IO.Ref Memory
  text : String
  input : Parser.InputContext
  exact : Bool
  cursor : Parser.ModuleParserState
  node : IO Node
  /-- The steps so far whose proofs were skipped. -/
  skipped : Array Step := #[]

def Reader.position (reader : Reader) : Nat := reader.cursor.pos.byteIdx

def Reader.column (reader : Reader) : Nat := (reader.input.fileMap.toPosition reader.cursor.pos).column

private def Reader.find (reader : Reader) : IO Step := do
  let { text, memory, .. } := reader
  let (node, start) := (← reader.node, reader.position)
  let known := (lookup (← memory.get).steps node.id).getD #[]
  let alike := known.filter fun step =>
    slice text start (start + step.text.utf8ByteSize) == step.text &&
      (step.parsed.input.fileMap.toPosition ⟨step.parsed.start⟩).column == reader.column
  let aheadOf (step : Step) :=
    slice text (start + step.text.utf8ByteSize) (start + step.text.utf8ByteSize + lookahead)
  for step in alike do
    if (← step.ahead.get) == aheadOf step then return step
  let parsed ← parse reader.input node.state reader.cursor
  for step in alike do
    if parsed.stop == start + step.text.utf8ByteSize && parsed.errors.isEmpty && step.parsed.errors.isEmpty then
      step.ahead.set (aheadOf step)
      return step
  let step ← makeStep reader.session memory text parsed node
  let kept := (known.extract (known.size - stepsPerNode) known.size).push step
  memory.modify fun known => { known with steps := known.steps.insert node.id kept }
  return step

/--
The next command. An audit follows an exact reading where there has been one, as that costs nothing. Other
requests may not, since the effort that they report would then depend on what came before.
-/
def Reader.peek (reader : Reader) : IO Step := do
  let step ← reader.find
  let isAudit := (← reader.session.request.get).kind == "audit"
  let isFree := isAudit && !step.before.hasSkipped && (← step.isProved.get)
  return if isFree then { step with afterStub? := none } else step

def Reader.skips (reader : Reader) (step : Step) : Bool := !reader.exact && step.afterStub?.isSome

def Reader.past (reader : Reader) (step : Step) : Reader :=
  let cursor := { step.parsed.next with pos := ⟨reader.position + step.text.utf8ByteSize⟩ }
  match step.afterStub?.filter fun _ => !reader.exact with
  | some node => { reader with cursor, node, skipped := reader.skipped.push step }
  | none => { reader with cursor, node := step.afterFull }

/-- What a declaration means: a theorem's statement, and all of anything else. -/
def Step.statement (step : Step) : IO Outcome := do
  let some stub := step.stub?.filter fun _ => !hasLocalDefinitions step.parsed.stx | step.full
  if (← stub).isProof then stub else step.full

/-- The outcome by which this reading goes on. -/
def Reader.outcome (reader : Reader) (step : Step) : IO Outcome :=
  if reader.skips step then step.statement else step.full

def Step.isLast (step : Step) : Bool := Parser.isTerminalCommand step.parsed.stx

/-- A step's messages, moved from where it was first read to where it stands now. -/
def Reader.placed (reader : Reader) (step : Step) (work : Work) : Work :=
  let here := (reader.input.fileMap.toPosition ⟨reader.position⟩).line
  let move (line : Nat) := line + here - (step.parsed.input.fileMap.toPosition ⟨step.parsed.start⟩).line
  let moved (notes : Array Note) := notes.map fun note =>
    { note with line := move note.line, endLine := note.endLine.map move }
  { work with notes := moved work.notes, placeholders := moved work.placeholders }

/-- Goes past a declaration, and past what is left of it where the parser gave up. Gives the errors there. -/
def Reader.pastWhole (start : Reader) (step : Step) : IO (Reader × Array Note) := do
  let mut (reader, errors) := (start.past step, #[])
  while reader.position < reader.text.utf8ByteSize do
    let next ← reader.peek
    let isBroken := !(step.parsed.errors.isEmpty && errors.isEmpty)
    unless next.parsed.stx.isMissing || isBroken && next.names.isEmpty && !next.parsed.errors.isEmpty do break
    errors := errors ++ (reader.placed next { notes := next.parsed.errors }).notes
    reader := reader.past next
  return (reader, errors)

end Refold
