-- Says each word that begins a command, and neither a tactic nor a term.
open Lean Parser in
run_cmd do
  let categories := (parserExtension.getState (← getEnv)).categories
  let leaders (category : Name) : List Name :=
    (categories.find? category).elim [] fun found => found.tables.leadingTable.toList.map (·.1)
  let elsewhere := leaders `tactic ++ leaders `term
  for word in leaders `command do
    unless elsewhere.contains word do logInfo (word.toString false)
