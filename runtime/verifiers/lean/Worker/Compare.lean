import Worker.Terms

/-!
Whether a candidate's constant means what the task's does.

The task's term becomes a *pattern*, with its proofs erased and its holes marked, and the candidate's must
fit it. Only the task's side is ever asked what is a proof. The candidate's term has passed the kernel, so
where all around it fits, it has the same type there, and is a proof too.
-/

open Lean Meta

namespace Refold

def proofMark := mkConst `_refold.proof
def holeMark := mkConst `_refold.hole
/-- Data that Lean could not elaborate. -/
def brokenMark := mkConst `_refold.broken

def inCore (env : Environment) (options : Options) (action : CoreM α) : IO (α × Environment) := do
  let context : Core.Context :=
    { fileName := "", fileMap := default, options, maxRecDepth := 100000, maxHeartbeats := 0 }
  let (result, state) ← action.toIO context { env }
  return (result, state.env)

/-- Any two decisions of one claim are equal, as any two proofs are. -/
private def isIrrelevant (term : Expr) : MetaM Bool := do
  try isProof term <||> return (← inferType term).getForallBody.isAppOf ``Decidable ||
    [``DecidableEq, ``DecidablePred, ``DecidableRel].any (← inferType term).getForallBody.isAppOf
  catch _ => return false

/-- A `panic!` without its line and column. These move with the text above it, and its value has none of them. -/
def unplaced? (term : Expr) : Option Expr := do
  guard (term.isAppOfArity ``panicWithPosWithDecl 7 && term.appFn!.appArg! != proofMark)
  return mkApp3 term.appFn!.appFn!.appFn! proofMark proofMark term.appArg!

def patternOf (env : Environment) (term : Expr) : IO Expr := do
  let erase (term : Expr) : MetaM TransformStep := do
    if let .mdata _ inner := term then return .visit inner
    if ← isIrrelevant term then return .done proofMark
    if let some panic := unplaced? term then return .continue panic
    if term.isAppOf ``sorryAx && term.getAppNumArgs ≥ 2 then
      return .done (if term.getAppArgs[1]!.isConstOf ``Bool.false then holeMark else brokenMark)
    if let some (_, value, body) := asLet? term then
      if ← isProof value <|> pure false then return .visit (body.instantiate1 value)
    return .continue
  return (← inCore (privateView env) {} (transform term (pre := erase)).run').1
where
  asLet? (term : Expr) : Option (Expr × Expr × Expr) :=
    match term with
    | .letE _ type value body _ => some (type, value, body)
    | .app (.app (.app (.app (.const `letFun _) type) _) value) (.lam _ _ body _) => some (type, value, body)
    | _ => none

def bodyOf : Expr → Expr
  | .lam _ _ body _ | .mdata _ body => bodyOf body
  | body => body

/-- Whether a definition lacks some of its data. -/
def hasHole (env : Environment) (info : ConstantInfo) : IO Bool := do
  let .defnInfo { value, .. } := info | return false
  return value.hasSorry && ((← patternOf env value).find? fun part => part == holeMark || part == brokenMark).isSome

structure Sides where
  task : Environment
  candidate : Environment
  /-- The task's constants in which a `sorry` is there to be filled. -/
  fillable : NameSet

/-- What is known to agree, or is being compared: recursion is taken to agree where all else does. -/
structure Agreed where
  constants : PersistentHashSet (Name × Name) := {}
  terms : PersistentHashSet (Bool × Expr × Expr) := {}

/-- It fails with the name of a constant that differs. A failure takes back what it had assumed. -/
abbrev CompareM := ReaderT Sides (StateT Agreed (ExceptT Name IO))

/-- Whether the term says that its case cannot happen. Then any value there is the same as any other. -/
private def isImpossible (term : Expr) : Bool :=
  [(``absurd, 4), (``False.elim, 2), (``False.rec, 2), (``False.casesOn, 2), (``Not.elim, 4)].any
    fun (name, arity) => term.isAppOf name && term.getAppNumArgs ≥ arity

/-- The body of a recursive definition as it was written, from an equation that the kernel has checked. -/
private def unfolding? (env : Environment) (info : ConstantInfo) : Option Expr := do
  let .thmInfo equation ← env.constants.find? (unfoldingName info.name) | none
  guard (equation.levelParams == info.levelParams)
  go equation.type (mkConst info.name (info.levelParams.map .param))
where
  go : Expr → Expr → Option Expr
    | .forallE name type body binder, call =>
      (.lam name type · binder) <$> go body (.app (call.liftLooseBVars 0 1) (.bvar 0))
    | .app (.app (.app (.const ``Eq _) _) left) right, call => if left == call then some right else none
    | _, _ => none

mutual

partial def fits (owner : Name) (fillable : Bool) (pattern term : Expr) : CompareM Unit := do
  if pattern == proofMark || fillable && (pattern == holeMark || isImpossible term) then return
  if (pattern == holeMark || pattern == brokenMark) && term.isAppOf ``sorryAx then return
  if (← get).terms.contains (fillable, pattern, term) then return
  let fit := fits owner fillable
  let unfoldLet : CompareM Unit :=
    match patternOf.asLet? term with
    | some (_, value, body) => fit pattern (body.instantiate1 value)
    | none => throw owner
  match patternOf.asLet? pattern, patternOf.asLet? term with
  | some (type, value, body), some (type', value', body') =>
    -- A filling may use a variable that Lean dropped from the task as unused.
    try fit type type'; fit value value'; fit body body' catch culprit =>
      if fillable then unfoldLet else throw culprit
  | none, some _ => unfoldLet
  | _, _ =>
    match pattern, term with
    | .app function argument, .app function' argument' => fit function function'; fit argument argument'
    | .lam _ type body _, .lam _ type' body' _ => fit type type'; fit body body'
    | .forallE _ type body _, .forallE _ type' body' _ => fit type type'; fit body body'
    | .lam _ _ body _, _ => fit body (.app (term.liftLooseBVars 0 1) (.bvar 0))
    | .proj _ index inner, .proj _ index' inner' => if index == index' then fit inner inner' else throw owner
    | .const name levels, .const name' levels' =>
      unless levels.length == levels'.length && (levels.zip levels').all fun (a, b) => a.isEquiv b do
        throw owner
      try agrees name name' catch culprit =>
        throw (if looksInternal culprit || name != name' then owner else culprit)
    | .sort level, .sort level' => unless level.isEquiv level' do throw owner
    | _, _ => unless pattern == term do throw owner
  modify fun agreed => { agreed with terms := agreed.terms.insert (fillable, pattern, term) }

/-- Two definitions may agree under different names, since Lean numbers its own as it goes. -/
partial def agrees (name name' : Name) : CompareM Unit := do
  let { task, candidate, fillable } ← read
  unless isLocal task name do
    if name == name' && !isLocal candidate name then return else throw name
  if (← get).constants.contains (name, name') then return
  modify fun agreed => { agreed with constants := agreed.constants.insert (name, name') }
  let (some ours, some theirs) := (task.constants.find? name, candidate.constants.find? name') | throw name
  unless ours.levelParams.length == theirs.levelParams.length do throw name
  unless name == name' || isAuxiliary task name && (ours matches .defnInfo _) do throw name
  -- The order of a theorem's universes says nothing.
  let isReordered := (ours matches .thmInfo _) && theirs.levelParams.all ours.levelParams.contains
  let levels := if isReordered then theirs.levelParams else ours.levelParams
  let fit (fillable : Bool) (term term' : Expr) : CompareM Unit := do
    let term' := term'.instantiateLevelParams theirs.levelParams (levels.map .param)
    if term == term' && !term.getUsedConstants.any (isLocal task) then return
    fits name fillable (← patternOf task term) term'
  let each (names names' : List Name) : CompareM Unit :=
    if names == names' then names.forM fun name => agrees name name else throw name
  fit false ours.type theirs.type
  let isFillable := fillable.contains name
  match ours, theirs with
  | .thmInfo _, _ | .axiomInfo _, .axiomInfo _ | .axiomInfo _, .thmInfo _ => pure ()
  | .defnInfo ours, .defnInfo definition =>
    try fit isFillable ours.value definition.value catch culprit =>
      let some body := (unfolding? candidate theirs).filter fun _ => isFillable | throw culprit
      fit true ours.value body
  | .defnInfo ours, .thmInfo proof => fit isFillable ours.value proof.value
  -- Lean makes a definition opaque if it cannot show that it terminates, and its body is then elsewhere.
  | .opaqueInfo ours, .opaqueInfo theirs => if isFillable then throw name else fit false ours.value theirs.value
  | .inductInfo ours, .inductInfo theirs =>
    unless ours.numParams == theirs.numParams do throw name
    each ours.all theirs.all; each ours.ctors theirs.ctors
  | .ctorInfo ours, .ctorInfo theirs => each [ours.induct] [theirs.induct]
  | .recInfo ours, .recInfo theirs => each ours.all theirs.all
  | _, _ => throw name

end

end Refold
