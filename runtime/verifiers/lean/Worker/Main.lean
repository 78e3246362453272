import Worker.Walk

/-! A worker: one JSON request a line on standard input, for files that all have the same imports. -/

open Lean Elab

namespace Refold

/-- The state after the imports, or what is wrong with them. -/
def importHeader (request : Request) (input : Parser.InputContext) (header : HeaderSyntax)
    (errors : MessageLog) : IO (Except String Command.State) := do
  unsafe enableInitializersExecution
  let (env, errors) ← processHeader header {} errors input (trustLevel := 1024) (leakEnv := true)
  if let some error := errors.toList.find? (·.severity == .error) then
    return .error (← error.data.toString)
  let given := request.options.foldl (fun (all : Options) (name, value) => all.set name.toName value) {}
  let options := Elab.async.set (← Language.Lean.reparseOptions given) false
  return .ok (Command.mkState env {} (internal.cmdlineSnapshots.set options true))

def answer (imported : IO.Ref (Option (Except String Command.State))) (memory : IO.Ref Memory) (alarm : Alarm)
    (request : Request) : IO Report := do
  let input := Parser.mkInputContext request.text request.path (normalizeLineEndings := false)
  let (header, cursor, errors) ← Parser.parseHeader input
  let first ← (← imported.get).getDM (importHeader request input header errors)
  imported.set first
  let first ← match first with
    | .ok state => pure state
    | .error badImports => return { badImports }
  say request.nonce ""
  if (← memory.get).size > Memory.capacity then memory.set {}
  let (root, state) ← (← memory.get).roots[request.module]?.getDM do
    return (← freshId memory, { first with env := first.env.setMainModule request.module.toName })
  memory.modify fun known => { known with roots := known.roots.insert request.module (root, state) }
  let ranges := Ranges.of input.fileMap
  let job := {
    request, input, memory, alarm, editable := ranges request.editable, watched := ranges request.watched
    untrusted := ranges request.untrusted
    tolerated := .ofArray (request.tolerated.map (Place.offset input.fileMap)) }
  let start := { cursor, state, lineage := root, view := root, lastSignOfLife := ← IO.monoMsNow }
  let (_, walk) ← (walkFile.run job).run start
  return walk.report

end Refold

open Refold in
def main (arguments : List String) : IO Unit := do
  initSearchPath arguments.head!
  let answer := answer (← IO.mkRef none) (← IO.mkRef {}) (← startWatchdog)
  let stdin ← IO.getStdin
  repeat
    let line ← stdin.getLine
    if line.isEmpty then break
    let request : Request ← IO.ofExcept (Json.parse line >>= fromJson?)
    let report ← try answer request catch error => pure { crash := toString error }
    say request.nonce (toJson report).compress
  IO.Process.exit 0
