-- Says the words that begin a command, those that begin a tactic, and those of syntax that takes options.
open Lean Parser in
run_cmd do
  let env ← getEnv
  for (space, _) in (parserExtension.ext.getState env).scopedEntries.map.toList do activateScoped space
  let categories := (parserExtension.getState (← getEnv)).categories
  let leaders (category : Name) : List String :=
    (categories.find? category).elim [] fun found => found.tables.leadingTable.toList.map (·.1.toString false)
  let elsewhere := leaders `tactic ++ leaders `term
  -- To refuse a symbol that also begins a term would be to refuse most proofs.
  let commands := (leaders `command).filter fun word => word.any Char.isAlpha || !elsewhere.contains word
  let rec symbols : Expr → List String
    | .app function (.lit (.strVal word)) =>
      if function.isConstOf ``ParserDescr.symbol || function.isConstOf ``ParserDescr.nonReservedSymbol
      then [word] else []
    | .app function argument => symbols function ++ symbols argument
    | _ => []
  let mut configurable := []
  for (_, category) in categories.toList do
    for (kind, _) in category.kinds.toList do
      let some parser := (env.find? kind).bind (·.value?) | continue
      let uses (part : String) := parser.getUsedConstants.any (·.toString.toLower.endsWith part)
      if uses "config" || uses "configitem" then configurable := symbols parser ++ configurable
  for words in [commands, leaders `tactic, configurable] do logInfo (" ".intercalate words)
