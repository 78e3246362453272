import Lean

/-! What refold needs to know of one elaborated command in order to edit it. -/

open Lean Elab

namespace Refold.Session

/-- Two places, each a line from 1 and a column from 0. -/
abbrev Span := Array Nat

structure Note where
  isError : Bool
  span : Span
  message : String
  deriving ToJson

/-- A piece of syntax, by the last part of its kind, with the places of its children. -/
structure Node where
  kind : String
  span : Span
  parts : Array Span
  deriving ToJson

structure Mention where
  span : Span
  name : String
  deriving ToJson

def between (first last : Position) : Span := #[first.line, first.column, last.line, last.column]

def spanOf? (map : FileMap) (stx : Syntax) : Option Span :=
  return between (map.toPosition (← stx.getPos? true)) (map.toPosition (← stx.getTailPos? true))

def spelled (name : Name) : String := toString ((privateToUserName? name).getD name)

partial def pieces (stx : Syntax) (found : Array Syntax := #[]) : Array Syntax :=
  let children := if stx.isOfKind choiceKind then #[stx[0]] else stx.getArgs
  children.foldl (fun found child => pieces child found) (found.push stx)

def kindOf (stx : Syntax) : String :=
  if let .str _ last := stx.getKind then last else ""

def nodesOf (map : FileMap) (kinds : Array String) (stx : Syntax) : Array Node :=
  (pieces stx).filterMap fun piece => do
    guard (kinds.contains (kindOf piece))
    let children := piece.getArgs.foldl (init := #[]) fun all child =>
      if child.isOfKind nullKind then all ++ child.getArgs else all.push child
    let parts := (children.filter (!·.isAtom)).filterMap (spanOf? map)
    return { kind := kindOf piece, span := ← spanOf? map piece, parts }

def infosOf (state : InfoState) : Array (ContextInfo × Info) :=
  state.trees.foldl (init := #[]) fun infos tree =>
    tree.foldInfo (init := infos) fun context info infos => infos.push (context, info)

/-- The constant that each name in the source was taken for. -/
def referencesOf (map : FileMap) (infos : Array (ContextInfo × Info)) : Array (Span × Name) :=
  infos.filterMap fun (_, info) => do
    let .ofTermInfo term := info | none
    guard (!term.isBinder && (term.stx.isIdent || kindOf term.stx == "dotIdent"))
    return (← spanOf? map term.stx, ← term.expr.getAppFn.constName?)

/-- Where a term or a tactic proves a proposition, and so can change no data. -/
def proofsOf (map : FileMap) (infos : Array (ContextInfo × Info)) : IO (Array Span) :=
  infos.filterMapM fun (context, info) => do
    let proves : IO Bool := match info with
      | .ofTermInfo term => term.runMetaM context <|
        if let some type := term.expectedType? then Meta.isProp type else Meta.isProof term.expr
      | .ofTacticInfo tactic => { context with mctx := tactic.mctxBefore }.runMetaM {} do
        pure (!tactic.goalsBefore.isEmpty) <&&> tactic.goalsBefore.allM fun (goal : MVarId) =>
          goal.withContext do Meta.isProp (← goal.getType)
      | _ => pure false
    return if (← proves.toBaseIO) matches .ok true then spanOf? map info.stx else none

/-- Names in a macro's body that are deprecated, or look like a library's and mean nothing.
Lean complains of them only where the macro is used. -/
def staleNames (map : FileMap) (stx : Syntax) : CoreM (Array Note) := do
  let env ← getEnv
  let quoted := (pieces stx).filter (·.isQuot) |>.foldl (fun found each => pieces each found) #[]
  let rules := quoted.filter (["simpLemma", "rwRule"].contains <| kindOf ·)
  let cited := rules.map fun rule => rule[rule.getNumArgs - 1].getPos?
  if quoted.any (kindOf · == "declId") || (← getOptions).get? `hygiene == some false then return #[]
  (quoted.filter (·.isIdent)).filterMapM fun piece => do
    let name := piece.getId
    let note (message : String) := (spanOf? map piece).map ({ isError := false, span := ·, message : Note })
    let meanings ← resolveGlobalName name
    if let [(found, _)] := meanings then
      if Linter.isDeprecated env found then return note s!"`{found}` has been deprecated"
    -- `List.gone` is read as a field of the type `List`.
    let isStale := meanings.all fun (found, fields) =>
      !fields.isEmpty && (env.find? found).any (·.type.getForallBody.isSort)
    let isGlobal :=
      if name.isAtomic then cited.contains piece.getPos? && (toString name).contains '_'
      else env.isNamespace name.getRoot && (toString name).front.isUpper
    return if isStale && isGlobal then note s!"Unknown identifier `{name}`" else none

/-- The constants that a command names, or whose syntax it uses, even where Lean did not get to. -/
def namedIn (stx : Syntax) : CoreM (Array Name) :=
  (pieces stx).foldlM (init := #[]) fun names piece =>
    if piece.isIdent then return names ++ ((← resolveGlobalName piece.getId).map (·.1)).toArray
    else return names.push piece.getKind

/-- The project's own constants that these lead to, through statements and definitions but not proofs. -/
partial def dependencies (env : Environment) (isOwn : Name → Bool) (names : Array Name)
    (found : NameSet := {}) : NameSet :=
  names.foldl (init := found) fun found name => Id.run do
    let some info := env.find? name | return found
    if found.contains name || !isOwn name then return found
    let inside := match info with
      | .defnInfo definition => definition.value.getUsedConstants
      | .inductInfo type => type.ctors.toArray
      | _ => #[]
    return dependencies env isOwn (info.type.getUsedConstants ++ inside) (found.insert name)

end Refold.Session
