import Worker.File

/-! What later text, and files that import this one, can tell of a declaration beyond its terms. -/

open Lean

namespace Refold

def isQuery (part : Syntax) : Bool := (keywordOf part).startsWith "#" || isKind part "moduleDoc"

/-- What equality of terms leaves out, and a later use can tell. -/
private def bindersOf : Expr → List (Name × BinderInfo)
  | .forallE name type body binder | .lam name type body binder =>
    (name.eraseMacroScopes, binder) :: bindersOf type ++ bindersOf body
  | .app a b | .letE _ a _ b _ => bindersOf a ++ bindersOf b
  | .mdata _ inner => bindersOf inner
  | _ => []

/-- A constant that a protected command declares in the task, and that can no longer be used as it is there. -/
def changedIn? (task candidate : Outcome) (names := task.written) : Option Name :=
  let useOf (outcome : Outcome) (name : Name) := (outcome.added.find? (·.name == name)).map fun info =>
    if task.added.any (·.type.hasSorry) then [] else bindersOf info.type
  names.find? fun name => useOf task name != useOf candidate name

/--
Whether no text of the task spells the new theorem, it hides no name that a tactic may use, and it is no word
that Lean looks up under a type.
-/
private def isUnheardOf (task : String) (space : Name) (outcome : Outcome) (name : Name) : Bool :=
  let (env, word) := (outcome.env, lastComponent name)
  let opened := outcome.state.scopes.head!.openDecls.filterMap fun | .simple it _ => some it | _ => none
  let outer := space.components.foldl (fun all part => (all.head! ++ part) :: all) [.anonymous] |>.tail!
  name.getPrefix == space && (task.splitOn word).length == 1 && !looksInternal name &&
    (outer ++ opened).all (fun it => !env.contains (.str it word)) && !(env.contains space && word.toList.all Char.isAlpha)

/--
Whether later text could notice a command of the candidate's without looking into a proof, or wanting its name.
Only examples, queries, plain new theorems and new proofs go unnoticed: anything else may change what a term means.
-/
def isNoticeable (task : String) (space : Name) (stx : Syntax) (names : Array (String × Syntax))
    (originals : Array Step) (stated : Array ConstantInfo) (outcome : Outcome) : Bool :=
  let hasAttributes (part : Syntax) := has (modifiersOf part) (isKind · "attrInstance")
  -- What stands before a theorem can change what its attributes do.
  let prefixesOf (stx : Syntax) := mkNullNode <| (parts stx).filter fun part =>
    !isProvable part && !(isKind part "set_option" && (toString part[1].getId).startsWith "max")
  let typeIn (constants : Array ConstantInfo) (name : String) :=
    (constants.find? (plainName ·.name == name)).map fun info => (info.levelParams, info.type, bindersOf info.type)
  let isUnnoticed (name : String) (part : Syntax) := !hasLocalDefinitions part &&
    match originals.findSome? fun step => (step.names.find? (·.1 == name)).map (step.parsed.stx, ·.2) with
    | some (command, original) => !hasLocalDefinitions original && isRfl part == isRfl original &&
      ((stubOf? part).getD part).structEq ((stubOf? original).getD .missing) &&
      typeIn outcome.added name == typeIn stated name &&
      (!hasAttributes part || (prefixesOf stx).structEq (prefixesOf command))
    | none => !hasAttributes part && (declaredName? space part).any (isUnheardOf task space outcome)
  !proofsAreHidden || (lasting stx).any (fun part => !isTheorem part && !isExample part && !isQuery part) ||
    names.any fun (name, part) => isTheorem part && !isUnnoticed name part

/-- Whether the rest of the task has Lean make or reserve one of these names. Only its statements are read. -/
def Reader.wantsAny (start : Reader) (names : Array Name) : IO Bool := do
  let mut reader := start
  while reader.position < reader.text.utf8ByteSize do
    let step ← reader.peek
    if step.isLast then break
    reader := reader.past step
  let env := (← reader.node).state.env
  return names.any fun name => [name, mkPrivateName env name].any fun it => env.contains it || isReservedName env it

end Refold
