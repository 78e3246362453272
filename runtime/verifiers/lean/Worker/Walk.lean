import Worker.Memory

/-! One pass over a file, which elaborates no more of it than the request needs. -/

open Lean Elab

namespace Refold

structure Job where
  request : Request
  input : Parser.InputContext
  editable : Ranges
  watched : Ranges
  untrusted : Ranges
  tolerated : Std.HashSet String.Pos.Raw
  memory : IO.Ref Memory
  alarm : Alarm

structure Walk where
  cursor : Parser.ModuleParserState
  state : Command.State
  lineage : Option Nat
  view : Option Nat
  report : Report := {}
  /-- One deadline serves all of a candidate's own commands. -/
  deadline : Option Nat := none
  lastSignOfLife : Nat
  failed : Bool := false
  done : Bool := false

abbrev WalkM := ReaderT Job (StateRefT Walk IO)

def say (nonce line : String) : IO Unit := do
  let stdout ← IO.getStdout
  stdout.putStr s!"\n{nonce}{line}\n"
  stdout.flush

def amend (change : Report → Report) : WalkM Unit :=
  modify fun walk => { walk with report := change walk.report }

def finish (change : Report → Report) : WalkM Unit := do
  amend change
  modify ({ · with done := true })

/-- Tells refold that the time which passes is not one command's. -/
def showLife : WalkM Unit := do
  let now ← IO.monoMsNow
  if now > (← get).lastSignOfLife + 250 then
    say (← read).request.nonce ""
    modify ({ · with lastSignOfLife := now })

/-- Reports the errors of a protected command, which now stands at `start`. -/
def reportProtected (node : Node) (start : String.Pos.Raw) : WalkM Unit := do
  let line := ((← read).input.fileMap.toPosition start).line
  let move (old : Nat) := old + line - node.place.line
  let errors := node.outcome.notes.filter (·.severity == "error") |>.map fun note =>
    { note with line := move note.line, endLine := note.endLine.map move, goals := #[] }
  let unproved := node.unproved.map (·.map move id)
  amend fun report => { report with notes := report.notes ++ errors, unproved := report.unproved ++ unproved }

def reportConstants (outcome : Outcome) (withValues withAxioms : Bool) : WalkM Unit := do
  let env := outcome.state.env
  let nameOf (name : Name) := (privateToUserName name).toString
  for info in outcome.added do
    let some place := placeOf? env info.name | continue
    let axioms := if withAxioms then axiomsOf env info.name else #[]
    let mentioned := info.type.getUsedConstants.filter (!env.isImportedConst ·)
    let constant := {
      name := nameOf info.name, place, axioms := axioms.map nameOf
      statement := s!"{info.levelParams} {spell env info.type}"
      value :=
        if let (true, .defnInfo definition) := (withValues, info) then spell env definition.value else ""
      unfounded := mentioned.filter (fun name => (axiomsOf env name).contains ``sorryAx) |>.map nameOf }
    let imported := axioms.filter env.isImportedConst |>.map nameOf
    amend fun report => { report with
      constants := report.constants.push constant, importedAxioms := report.importedAxioms ++ imported }

/-- How many variables the elaborator made. Unlike heartbeats, it does not depend on what is cached. -/
def effortOf (stx : Syntax) (before after : Command.State) : Nat :=
  -- Library search is the exception: it builds its index as it goes.
  if hasAtom stx (["exact?", "exact?%", "apply?", "rw?", "try?", "hint", "observe"].contains ·) then 1000
  else (after.ngen.idx - before.ngen.idx) / 20

def reportEditable (node : Node) (stx : Syntax) : WalkM Unit := do
  let { notes, holes, added, state, .. } := node.outcome
  let sound := !node.outcome.failed && node.unproved.isEmpty
  modify fun walk => { walk with failed := walk.failed || !sound }
  amend fun report => { report with
    notes := report.notes ++ notes, holes := report.holes ++ holes
    unproved := report.unproved ++ node.unproved
    effort := report.effort + effortOf stx node.before state }
  if sound || (← read).untrusted.isEmpty then
    reportConstants node.outcome (withValues := false) (withAxioms := sound)
  if sound then
    if let .error error ← (replay node.before.env added).toBaseIO then
      finish ({ · with refusal := s!"the kernel does not accept the proof: {error}" })

/-- A command of the task that runs out of time fails, and what follows it sees it as unproved. -/
def abandon (parsed : Parsed) : WalkM (Option Outcome) := do
  let { input, alarm, request, .. } ← read
  let { state, cursor, .. } ← get
  say request.nonce ""
  let scopes := state.scopes.modifyHead fun scope =>
    { scope with opts := scope.opts.setBool `debug.byAsSorry true }
  let deadline := (← IO.monoMsNow) + request.milliseconds
  let outcome ← elaborate alarm deadline input { state with scopes } cursor.pos parsed (withGoals := false)
  let culprit := (proofOf? parsed.stx).getD parsed.stx
  let ⟨line, column⟩ := input.fileMap.toPosition (culprit.getPos?.getD cursor.pos)
  return outcome.map fun outcome => { outcome with
    state.scopes := state.scopes, abandonedAt := request.milliseconds
    notes := #[{ severity := "error", line, column, message := "ran out of time" }] }

def run (parsed : Parsed) (isEditable : Bool) : WalkM (Option Outcome) := do
  let { input, alarm, request, untrusted, tolerated, .. } ← read
  let walk ← get
  let mut deadline := (← IO.monoMsNow) + request.milliseconds
  if isEditable && !untrusted.isEmpty then
    deadline := walk.deadline.getD deadline
    modify ({ · with deadline := some deadline })
  let outcome ← elaborate alarm deadline input walk.state walk.cursor.pos parsed isEditable
  let mayFail := untrusted.isEmpty || !isEditable && tolerated.contains walk.cursor.pos
  if outcome.isNone && mayFail then abandon parsed else return outcome

/-- How to find out, should it ever matter, that a command looked into no earlier proof. -/
def portability (parsed : Parsed) (outcome : Outcome) : WalkM (IO Bool) := do
  let { input, alarm, request := { milliseconds, .. }, .. } ← read
  let { cursor, state, .. } ← get
  unless isIncurious parsed.stx do return pure false
  let opensNone (added : Array ConstantInfo) : IO Bool := return !(← opensAProof state.env added)
  unless hasAtom parsed.stx (· == "example") do return ← once (opensNone outcome.added)
  once do
    let kept := { parsed with stx := withExamplesKept parsed.stx }
    let some again ← elaborate alarm ((← IO.monoMsNow) + milliseconds) input state cursor.pos kept false
      | return false
    if again.failed then return false else opensNone again.added

def makeNode (parsed : Parsed) (outcome : Outcome) : WalkM Node := do
  let { input, memory, untrusted, .. } ← read
  let { cursor, state, view, .. } ← get
  let text := input.inputString
  let env := outcome.state.env
  -- What follows an added lemma is not worth remembering: no other candidate will have the same view.
  let view ← if untrusted.hold cursor.pos && !outcome.added.isEmpty then pure none
    else view.mapM (viewAfter memory · (appearance text cursor.pos parsed outcome))
  let sorried := outcome.added.filter fun info => (info.value? (allowOpaque := true)).any (·.hasSorry)
  let place := input.fileMap.toPosition cursor.pos
  let placeOf (info : ConstantInfo) := (placeOf? env info.name).getD (place.line, place.column)
  return {
    id := 0, text := slice text cursor.pos parsed.next.pos, place
    ahead := ← IO.mkRef (textAhead text parsed.next.pos)
    before := state, outcome, view, unproved := sorried.map placeOf
    recovering := parsed.next.recovering, malformed := parsed.errors.hasErrors
    terminal := Parser.isTerminalCommand parsed.stx, isTheorem := (proofOf? parsed.stx).isSome
    isPortable := ← portability parsed outcome }

def advance (node : Node) (lineage : Option Nat) : WalkM Unit :=
  modify fun walk => { walk with
    cursor := { pos := walk.cursor.pos + node.text, recovering := node.recovering, hasLeading := false }
    state := node.outcome.state, lineage, view := node.view, done := walk.done || node.terminal
    report.reachedEnd := node.terminal }

def Job.finds (job : Job) (node : Node) (cursor : Parser.ModuleParserState) : BaseIO Bool :=
  pure (node.outcome.abandonedAt.all (· == job.request.milliseconds)) <&&> node.isAt job.input cursor

def recall? : WalkM (Option Node) := do
  let job ← read
  let { lineage := some parent, cursor, .. } ← get | return none
  ((← job.memory.get).byLineage.getD parent #[]).findM? fun node =>
    pure (!job.untrusted.meet cursor.pos (cursor.pos + node.text)) <&&> job.finds node cursor

/-- Takes one command: from memory if it is protected and known, and else by elaborating it. -/
def step (known : Option Node) : WalkM Unit := do
  let { input, memory, request, editable, watched, untrusted, .. } ← read
  let { cursor, state, lineage, view, .. } ← get
  if let some node := known then
    unless (editable ++ watched).meet cursor.pos (cursor.pos + node.text) do
      reportProtected node cursor.pos
      return ← advance node node.id
  let parsed := parse input state cursor
  let touches (ranges : Ranges) := ranges.meet cursor.pos parsed.next.pos
  if touches untrusted then
    if parsed.errors.hasErrors && touches editable then
      let errors ← parsed.errors.toArray.mapM (Note.ofMessage ·)
      return ← finish fun report => { report with notes := report.notes ++ errors }
    let options := state.scopes.head!.opts
    if let some refusal := objection? request.rules input.fileMap untrusted options parsed.stx then
      return ← finish ({ · with refusal })
  let some outcome ← run parsed (touches editable) | finish ({ · with timedOut := true })
  let mut node ← makeNode parsed outcome
  if touches editable then reportEditable node parsed.stx else reportProtected node cursor.pos
  if touches watched then reportConstants outcome (withValues := true) (withAxioms := false)
  if let some old := known then return ← advance old old.id
  if touches untrusted then return ← advance node none
  if lineage.isSome then node := { node with id := ← freshId memory }
  remember memory lineage view node
  advance node (lineage.map fun _ => node.id)

/-- The rest of the file as its view is remembered, or else the first command that must be run. -/
def skim : WalkM (Except String.Pos.Raw (Array (Node × String.Pos.Raw))) := do
  let job@{ memory, tolerated, .. } ← read
  let mut { cursor, view, .. } ← get
  let mut nodes := #[]
  repeat
    showLife
    let some current := view | break
    let fits (node : Node) :=
      let mayFail := node.isTheorem && tolerated.contains cursor.pos
      pure (!node.outcome.failed || mayFail) <&&> job.finds node cursor
    let some node ← (((← memory.get).byView.getD current #[]).findM? fits : BaseIO _) | break
    unless ← node.isPortable do break
    nodes := nodes.push (node, cursor.pos)
    if node.terminal then return .ok nodes
    cursor := { pos := cursor.pos + node.text, recovering := node.recovering, hasLeading := false }
    view := node.view
    -- Only a linter can fail at the end of a file, so a known file may be cut short anywhere.
    let isStrict := warningAsError.get node.outcome.state.scopes.head!.opts
    if cursor.pos == job.input.inputString.rawEndPos && !isStrict then return .ok nodes
  return .error cursor.pos

def walkFile : WalkM Unit := do
  let { request, editable, watched, untrusted, .. } ← read
  let endOf (ranges : Ranges) := ranges.foldl (max · ·.stop.byteIdx) 0
  let mut skimFrom := endOf (editable ++ watched ++ untrusted)
  while !(← get).done do
    let { cursor, failed, .. } ← get
    if failed && !request.whole && cursor.pos.byteIdx ≥ endOf editable then break
    showLife
    let known ← recall?
    if known.isNone && cursor.pos.byteIdx ≥ skimFrom then
      match ← skim with
      | .ok nodes =>
        nodes.forM fun (node, start) => reportProtected node start
        return ← finish ({ · with reachedEnd := true })
      | .error obstacle => skimFrom := obstacle.byteIdx + 1
    step known

end Refold
