import Worker.Compat
import Session.Describe
import Session.Cover

/-!
Elaborates one file a command at a time, and goes back to any earlier command to try another text for it.
One JSON request a line. Nothing here decides that a repair is right: it only guides the search for one.
-/

open Lean Elab

namespace Refold.Session

structure Request where
  nonce : String
  /-- The whole file, if it has changed. -/
  text : Option String
  path : String
  module : String
  options : Array (String × String)
  libraries : Array String
  plugins : Array String
  /-- How many commands stay as they were elaborated, the header included. The next one is reported. -/
  kept : Nat
  /-- If it is a theorem that ends before this line, only its statement is wanted. -/
  statementsBefore : Nat
  /-- In thousands, as `maxHeartbeats` counts them. 0 leaves the file's own limit. -/
  heartbeats : Nat
  /-- Whether to describe it in full even if Lean has no complaint. -/
  detailed : Bool
  kinds : Array String
  /-- The first parts of the names of the project's modules. -/
  packages : Array String
  /-- Constants whose mentions are wanted even in a command that compiles. -/
  watched : Array String
  /-- A constant that the command declares, and the library's to compare it with. -/
  compared : Option (String × String)
  deriving FromJson

structure Report where
  span : Span := #[1, 0, 1, 0]
  isLast : Bool := false
  isTheorem : Bool := false
  notes : Array Note := #[]
  declared : Array String := #[]
  heartbeats : Nat := 0
  namespaces : Array String := #[]
  nodes : Array Node := #[]
  references : Array Mention := #[]
  stale : Array Note := #[]
  proofs : Array Span := #[]
  uses : Array String := #[]
  axioms : Array String := #[]
  cover : String := ""
  deriving ToJson

structure Point where
  cursor : Parser.ModuleParserState
  state : Command.State

-- Older releases cannot read options from text, so the search there goes by Lean's defaults.
#since 11 def parsedOptions (given : Options) : IO Options := Language.Lean.reparseOptions given
#before def parsedOptions (_ : Options) : IO Options := pure {}

#since 13 def axiomsOfConstant (name : Name) : MetaM (Array Name) := collectAxioms name
#before open Command in def axiomsOfConstant (name : Name) : MetaM (Array Name) :=
  return (((CollectAxioms.collect name).run (← getEnv)).run {}).2.axioms

def notesOf (messages : Array Message) : IO (Array Note) :=
  messages.filterMapM fun message => do
    if message.severity == .information then return none
    let span := between message.pos (message.endPos.getD message.pos)
    return some { isError := message.severity == .error, span, message := ← message.data.toString }

def readHeader (request : Request) (input : Parser.InputContext) : IO (Point × Report) := do
  for library in request.libraries do loadDynlib ⟨library⟩
  loadPlugins (request.plugins.map (⟨·⟩))
  unsafe enableInitializersExecution
  let (header, cursor, errors) ← Parser.parseHeader input
  let (env, errors) ← processHeader header {} errors input (trustLevel := 1024) (leakEnv := true)
  let given := request.options.foldl (fun (all : Options) (name, value) => all.set name.toName value) {}
  let options ← if errors.hasErrors then pure {} else parsedOptions given
  let state := Command.mkState (env.setMainModule request.module.toName) {} (options.setBool `Elab.async false)
  let span := between ⟨1, 0⟩ (input.fileMap.toPosition cursor.pos)
  return ({ cursor, state }, { span, notes := ← notesOf errors.toList.toArray })

def parse (input : Parser.InputContext) (point : Point) : Syntax × Parser.ModuleParserState × MessageLog :=
  let scope := point.state.scopes.head!
  Parser.parseCommand input { scope with env := point.state.env, options := scope.opts } point.cursor {}

/-- After a parse error, where the next command begins: at the first that stands in the first column. -/
partial def recover (input : Parser.InputContext) (point : Point) : Parser.ModuleParserState :=
  let (stx, cursor, _) := parse input point
  let start := stx.getPos?.getD point.cursor.pos
  if Parser.isTerminalCommand stx || (input.fileMap.toPosition start).column == 0 then
    { point.cursor with pos := start, recovering := false }
  else recover input { point with cursor }

def elaborate (input : Parser.InputContext) (point : Point) (stx : Syntax) (adjust : Option (Options → Options)) :
    IO Command.State := do
  let before := point.state
  let scope := before.scopes.head!
  let scopes := { scope with opts := adjust.getD id scope.opts } :: before.scopes.tail!
  -- Linters are costly, and matter only where a warning is an error.
  let linters ← Command.lintersRef.get
  unless warningAsError.get scope.opts do Command.lintersRef.set #[]
  let action := Frontend.runCommandElabM (withLogging (Command.elabCommandTopLevel stx))
  let (_, result) ← IO.FS.withIsolatedStreams <| (action.run { inputCtx := input }).run
    { commandState := { before with scopes }, parserState := point.cursor, cmdPos := point.cursor.pos } |>.toBaseIO
  Command.lintersRef.set linters
  let after := (← IO.ofExcept result).2.commandState
  return if adjust.isSome then { after with scopes := before.scopes } else after

def inMeta (input : Parser.InputContext) (env : Environment) (scope : Command.Scope) (fallback : α)
    (action : MetaM α) : IO α := do
  let context : Core.Context := {
    fileName := input.fileName, fileMap := input.fileMap, maxHeartbeats := 20000 * 1000
    options := scope.opts, currNamespace := scope.currNamespace, openDecls := scope.openDecls }
  return (← (action.run'.toIO context { env }).toBaseIO).toOption.map (·.1) |>.getD fallback

def readCommand (request : Request) (input : Parser.InputContext) (point : Point) : IO (Point × Report) := do
  let (stx, cursor, errors) := parse input point
  let map := input.fileMap
  let isTheorem := !stx.isOfKind ``Parser.Command.mutual && (stx.find? (·.isQuot)).isNone &&
    (stx.find? (["theorem", "lemma"].contains <| kindOf ·)).isSome
  let isSkipped := isTheorem && (map.toPosition (stx.getTailPos?.getD cursor.pos)).line < request.statementsBefore
  let adjust : Option (Options → Options) := if isSkipped then some (·.setBool `debug.byAsSorry true)
    else if request.heartbeats > 0 then some (maxHeartbeats.set · request.heartbeats) else none
  let began ← IO.getNumHeartbeats
  let after ← elaborate input point stx adjust
  let heartbeats := ((← IO.getNumHeartbeats) - began) / 1000
  let state := withoutTasks { after with messages := {}, infoState := {}, traceState := {} }
  let cursor := if cursor.recovering then recover input { cursor, state } else cursor
  let (env, scope) := (after.env, point.state.scopes.head!)
  let added := env.constants.map₂.foldl (init := #[]) fun added name info =>
    if point.state.env.constants.map₂.contains name then added else added.push info
  let notes ← notesOf (errors.toList.toArray ++ messagesOf after)
  let infos := infosOf after.infoState
  let references := referencesOf map infos
  let stale ← inMeta input env scope #[] (staleNames map stx)
  let start := if errors.hasErrors then min point.cursor.pos.byteIdx cursor.pos.byteIdx else
    (stx.getPos?.getD point.cursor.pos).byteIdx
  let mut report : Report := {
    span := between (map.toPosition ⟨start⟩) (map.toPosition cursor.pos)
    isLast := Parser.isTerminalCommand stx, isTheorem, notes, heartbeats, stale
    declared := (added.map (spelled ·.name)).qsort (· < ·) }
  let isWatched := !request.watched.isEmpty && references.any (request.watched.contains <| spelled ·.2)
  if request.detailed || isWatched || !notes.isEmpty || !stale.isEmpty then
    let isOwn (name : Name) := (env.getModuleIdxFor? name).all fun index =>
      request.packages.contains (toString env.header.moduleNames[index.toNat]!.getRoot)
    let written := references.map (·.2) ++ (← inMeta input point.state.env scope #[] (namedIn stx))
    let opened := scope.openDecls.filterMap fun | .simple name _ => some name | _ => none
    let axioms ← inMeta input env scope #[] <| added.foldlM (init := #[]) fun all info =>
      return all ++ (← axiomsOfConstant info.name)
    report := { report with
      namespaces := ((scope.currNamespace :: opened).filter (!·.isAnonymous)).toArray.map toString
      nodes := nodesOf map request.kinds stx, axioms := axioms.map spelled
      references := references.map fun (span, name) => { span, name := spelled name }
      proofs := ← if isTheorem then pure #[] else proofsOf map infos
      uses := (dependencies env isOwn written).toList.toArray.map spelled }
  if let some (own, library) := request.compared then
    if let some info := added.find? (spelled ·.name == own) then
      report := { report with cover := ← inMeta input env scope "" (cover info library.toName) }
  return ({ cursor, state }, report)

end Refold.Session

open Refold.Session in
def main (arguments : List String) : IO Unit := do
  initSearchPath arguments.head!
  let (stdin, stdout) := (← IO.getStdin, ← IO.getStdout)
  let mut points : Array Point := #[]
  let mut input := Parser.mkInputContext "" ""
  repeat
    let line ← stdin.getLine
    if line.isEmpty then break
    let request : Request ← IO.ofExcept (Json.parse line >>= fromJson?)
    if let some text := request.text then input := Parser.mkInputContext text request.path
    points := points.extract 0 request.kept
    let (point, report) ← match points.back? with
      | some point => readCommand request input point
      | none => readHeader request input
    points := points.push point
    stdout.putStr s!"\n{request.nonce}{(toJson report).compress}\n"
    stdout.flush
  IO.Process.exit 0
