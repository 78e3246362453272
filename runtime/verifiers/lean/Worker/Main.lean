import Worker.Alignment
import Worker.Survey

/-! A process for files that all have the same imports: one JSON request a line, each followed by its terms. -/

open Lean Elab

namespace Refold

structure Process where
  session : Session
  first : Command.State
  /-- Where a text's commands begin, if it has this process's header. -/
  pastHeader? : Parser.InputContext → String → Option Parser.ModuleParserState
  memory : IO.Ref Memory
  /-- Whether it has elaborated a candidate, after which it decides nothing. -/
  tainted : IO.Ref Bool

/-- What a header says, in order, since the later of two imported instances is the one found. -/
def wordsOf (header : Syntax) : Array String := Id.run do
  let mut said := #[]
  for node in header.topDown do
    if node.isAtom && ["module", "prelude"].contains node.getAtomVal then said := said.push node.getAtomVal
    if isKind node "import" && !said.contains (toString node) then said := said.push (toString node)
  return said

def optionsOf (given : Array (String × String)) : Options :=
  let options := given.foldl (init := ({} : Options)) fun all (name, value) =>
    let name := name.toName.replacePrefix `weak .anonymous
    if value == "true" || value == "false" then all.setBool name (value == "true")
    else if let some number := value.toNat? then all.set name number else all.set name value
  options.setBool `internal.cmdlineSnapshots true

def inputOf (request : Request) (text : String) :=
  Parser.mkInputContext text request.path (normalizeLineEndings := false)

/-- `Parser.parseHeader` makes an empty environment at each call, which costs a tenth of a small theorem. -/
def headerReader (header : Syntax) (cursor : Parser.ModuleParserState) :
    IO (Parser.InputContext → String → Option Parser.ModuleParserState) := do
  let env ← mkEmptyEnvironment
  let (tokens, words) := (Parser.Module.updateTokens (Parser.getTokenTable env), wordsOf header)
  let parser := Parser.andthenFn Parser.whitespace Parser.Module.header.fn
  return fun input text =>
    let state := parser.run input { env, options := {} } tokens (Parser.mkParserState text)
    if state.allErrors.isEmpty && wordsOf state.stxStack.back == words then some { cursor with pos := state.pos }
    else none

/-- Imports what the first request does. Fails with what is wrong with that. -/
def begin (request : Request) : ExceptT String IO Process := do
  let input := inputOf request (if request.task.isEmpty then request.candidate else request.task)
  let (header, cursor, errors) ← Parser.parseHeader input
  for library in request.libraries do loadDynlib ⟨library⟩
  unsafe enableInitializersExecution
  loadPlugins (request.plugins.map (⟨·⟩))
  unsafe enableInitializersExecution
  let (env, errors) ← processHeader header {} errors input (trustLevel := 1024) (leakEnv := true)
  if let some error := errors.toList.find? (·.severity == .error) then throw (← error.data.toString)
  let session := {
    imports := { env, whole := ← once (withImportedProofs env), axioms := ← IO.mkRef {} }
    request := ← IO.mkRef request, alarm := ← startWatchdog, lastSignOfLife := ← IO.mkRef 0 }
  let first := Command.mkState env {} (optionsOf request.options)
  let pastHeader? ← headerReader header cursor
  return { session, first, pastHeader?, memory := ← IO.mkRef {}, tainted := ← IO.mkRef false }

/-- The state before a file's first command. Each manner of reading has its own. -/
def Process.root (process : Process) (request : Request) (manner : String) : IO Node := do
  (lookup (← process.memory.get).roots (request.module, manner)).getDM do
    let (env, options) := (process.first.env.setMainModule request.module.toName, process.first.scopes.head!.opts)
    let options := match manner with
      | "threads" => withThreads options
      | "sketch" => (options.setBool `debug.byAsSorry true).setBool `warningAsError false
      | _ => options
    let omitted? := if manner == "sketch" then some {} else none
    let node := { id := ← freshId process.memory, state := Command.mkState env {} options, omitted? }
    process.memory.modify fun known => { known with roots := known.roots.insert (request.module, manner) node }
    return node

def Process.answer (process : Process) (request : Request) (terms : ByteArray) : IO (Report × ByteArray) := do
  let { session, memory, .. } := process
  session.request.set request
  session.lastSignOfLife.set (← IO.monoMsNow)
  let { size, exceeded, .. } ← memory.get
  if size > Memory.capacity || exceeded.any (· != request.milliseconds) then memory.set {}
  let root ← process.root request (if request.kind == "attempt" && request.exact then "threads" else "")
  let reader? ← if request.task.isEmpty then pure none else do
    let input := inputOf request request.task
    let some cursor := process.pastHeader? input request.task
      | throw (IO.userError "it was sent to a process with other imports")
    let reader : Reader :=
      { session, memory, input, cursor, text := request.task, exact := request.exact, node := pure root }
    pure (some reader)
  if request.kind == "attempt" then
    process.tainted.set true
    let input := inputOf request request.candidate
    let some cursor := process.pastHeader? input request.candidate
      | return ({ objections := #["changes the imports"] }, {})
    if request.guard == "types" && !process.first.env.contains ``Nat.gcd then
      return ({ objections := #["leaves out Lean's own library with `prelude`"] }, {})
    return ← attempt session input cursor (reader?.elim (attemptAlone root.state) attemptBeside)
  -- A quick survey can only find faults, so a worker may make it.
  if (← process.tainted.get) && (request.kind == "audit" || request.exact) then
    throw (IO.userError "this process has elaborated a candidate")
  if let (some reader, "survey") := (reader?, request.kind) then return (← survey reader request, {})
  let whole := reader?.toList.map ({ · with exact := false })
  let sketch := if request.keep.isSome then whole.map ({ · with node := process.root request "sketch" }) else []
  return (← audit session.imports request (sketch ++ whole) terms, {})

partial def readExactly (stream : IO.FS.Stream) (size : Nat) (bytes : ByteArray := {}) : IO ByteArray := do
  if bytes.size ≥ size then return bytes
  let more ← stream.read (size - bytes.size).toUSize
  if more.isEmpty then return bytes else readExactly stream size (bytes ++ more)

end Refold

open Refold in
def main (arguments : List String) : IO Unit := do
  initSearchPath arguments.head!
  let stdin ← IO.getStdin
  let mut process? := none
  repeat
    let line ← stdin.getLine
    if line.isEmpty then break
    let request : Request ← IO.ofExcept (Json.parse line >>= fromJson?)
    let terms ← readExactly stdin request.size
    let isFirst := process?.isNone
    let (report, terms) ← try
        match ← process?.elim (begin request).run (pure <| .ok ·) with
        | .error badImports => pure ({ badImports }, {})
        | .ok process =>
          process? := some process
          if isFirst then say request.nonce ""
          let (report, terms) ← process.answer request terms
          let modules := if isFirst then process.first.env.header.moduleNames else #[]
          let modules := modules.filter (![`Init, `Std, `Lean].contains ·.getRoot)
          pure ({ report with modules := modules.map (·.toString (escape := false)) }, terms)
      catch error => pure (({ crash := toString error } : Report), ({} : ByteArray))
    say request.nonce (toJson { report with size := terms.size }).compress terms
  IO.Process.exit 0
