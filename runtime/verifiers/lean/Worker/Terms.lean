import Worker.Compat

/-!
Declarations as bytes. The process that decides takes them from one that may lie, so reading checks every
index, and can yield only closed data: no metavariable, free variable, annotation or unsafe constant.
-/

open Lean

namespace Refold

structure Entry where
  declaration : Declaration
  /-- Whether its axioms count: it is a required declaration, or the candidate added it. -/
  audited : Bool

/-- A name, level or term is written once, and after that as its number. -/
structure Writer where
  bytes : ByteArray := {}
  names : Table Name Nat := {}
  levels : Table Level Nat := {}
  terms : Table Expr Nat := {}

abbrev Write := StateRefT Writer IO Unit

private partial def pushNat (bytes : ByteArray) (n : Nat) : ByteArray :=
  if n < 128 then bytes.push n.toUInt8 else pushNat (bytes.push (n % 128 + 128).toUInt8) (n / 128)

private def putNat (n : Nat) : Write := modify fun w => { w with bytes := pushNat w.bytes n }

private def putList (put : α → Write) (items : List α) : Write := putNat items.length *> items.forM put

private def putString (text : String) : Write := do
  putNat text.utf8ByteSize
  modify fun w => { w with bytes := w.bytes ++ text.toUTF8 }

/-- Numbers below this are tags. -/
private def firstIndex := 16

private partial def putName (name : Name) : Write := do
  if let some index := lookup (← get).names name then return ← putNat (firstIndex + index)
  match name with
  | .anonymous => putNat 0
  | .str parent last => putNat 1; putName parent; putString last
  | .num parent last => putNat 2; putName parent; putNat last
  modify fun w => { w with names := w.names.insert name w.names.size }

private partial def putLevel (level : Level) : Write := do
  if let some index := lookup (← get).levels level then return ← putNat (firstIndex + index)
  match level with
  | .zero => putNat 0
  | .succ a => putNat 1; putLevel a
  | .max a b => putNat 2; putLevel a; putLevel b
  | .imax a b => putNat 3; putLevel a; putLevel b
  | .param name => putNat 4; putName name
  | .mvar _ => putNat 15
  modify fun w => { w with levels := w.levels.insert level w.levels.size }

private partial def putTerm (term : Expr) : Write := do
  if let .mdata _ inner := term then return ← putTerm inner
  if let some index := lookup (← get).terms term then return ← putNat (firstIndex + index)
  match term with
  | .bvar index => putNat 0; putNat index
  | .sort level => putNat 1; putLevel level
  | .const name levels => putNat 2; putName name; putList putLevel levels
  | .app function argument => putNat 3; putTerm function; putTerm argument
  | .lam _ type body _ => putNat 4; putTerm type; putTerm body
  | .forallE _ type body _ => putNat 5; putTerm type; putTerm body
  | .letE _ type value body _ => putNat 6; putTerm type; putTerm value; putTerm body
  | .lit (.natVal value) => putNat 7; putNat value
  | .lit (.strVal value) => putNat 8; putString value
  | .proj type index inner => putNat 9; putName type; putNat index; putTerm inner
  | _ => putNat 15
  modify fun w => { w with terms := w.terms.insert term w.terms.size }

private def putConstant (constant : ConstantVal) : Write := do
  putName constant.name; putList putName constant.levelParams; putTerm constant.type

private def putEntry (entry : Entry) : Write := do
  putNat entry.audited.toNat
  match entry.declaration with
  | .axiomDecl it => putNat 0; putConstant it.toConstantVal
  | .thmDecl it => putNat 1; putConstant it.toConstantVal; putTerm it.value
  | .opaqueDecl it => putNat 2; putConstant it.toConstantVal; putTerm it.value
  | .defnDecl it =>
    putNat 3; putConstant it.toConstantVal; putTerm it.value
    putNat (match it.hints with | .opaque => 0 | .abbrev => 1 | .regular height => height.toNat + 2)
  | .inductDecl levels parameters types _ =>
    putNat 4; putList putName levels; putNat parameters
    putList (items := types) fun type => do
      putName type.name; putTerm type.type; putList (fun c => putName c.name *> putTerm c.type) type.ctors
  | _ => putNat 15

def writeEntries (entries : Array Entry) : IO ByteArray :=
  return (← (putList putEntry entries.toList).run {}).2.bytes

structure Reading where
  position : Nat := 0
  names : Array Name := #[]
  levels : Array Level := #[]
  terms : Array Expr := #[]

abbrev Read := ReaderT ByteArray (StateRefT Reading IO)

private def malformed : Read α := throw (IO.userError "its terms are not well formed")

/-- Goes past `count` bytes, and says where they begin. -/
private def advance (count : Nat) : Read Nat := do
  let position ← modifyGet fun r => (r.position, { r with position := r.position + count })
  if position + count ≤ (← read).size then return position else malformed

private partial def getNat (value := 0) (weight := 1) : Read Nat := do
  let byte := ((← read).get! (← advance 1)).toNat
  if byte < 128 then return value + byte * weight else getNat (value + (byte - 128) * weight) (weight * 128)

/-- A number that the kernel keeps in a machine word. -/
private def getIndex : Read Nat := do
  let index ← getNat
  if index < 1000000 then return index else malformed

private def getList (item : Read α) : Read (List α) := do
  let mut items := #[]
  let count ← getNat
  while items.size < count do items := items.push (← item)
  return items.toList

private def getString : Read String := do
  let size ← getNat
  let start ← advance size
  (String.fromUTF8? ((← read).extract start (start + size))).elim malformed pure

private def known (table : Array α) (tag : Nat) : Read α :=
  if tag < firstIndex then malformed else table[tag - firstIndex]?.elim malformed pure

private partial def getName : Read Name := do
  let name ← match ← getNat with
    | 0 => pure .anonymous
    | 1 => pure (.str (← getName) (← getString))
    | 2 => pure (.num (← getName) (← getNat))
    | tag => return ← known (← get).names tag
  modifyGet fun r => (name, { r with names := r.names.push name })

private partial def getLevel : Read Level := do
  let level ← match ← getNat with
    | 0 => pure .zero
    | 1 => pure (.succ (← getLevel))
    | 2 => pure (.max (← getLevel) (← getLevel))
    | 3 => pure (.imax (← getLevel) (← getLevel))
    | 4 => pure (.param (← getName))
    | tag => return ← known (← get).levels tag
  modifyGet fun r => (level, { r with levels := r.levels.push level })

private partial def getTerm : Read Expr := do
  let term ← match ← getNat with
    | 0 => pure (.bvar (← getIndex))
    | 1 => pure (.sort (← getLevel))
    | 2 => pure (.const (← getName) (← getList getLevel))
    | 3 => pure (.app (← getTerm) (← getTerm))
    | 4 => pure (.lam `x (← getTerm) (← getTerm) .default)
    | 5 => pure (.forallE `x (← getTerm) (← getTerm) .default)
    | 6 => pure (.letE `x (← getTerm) (← getTerm) (← getTerm) false)
    | 7 => pure (.lit (.natVal (← getNat)))
    | 8 => pure (.lit (.strVal (← getString)))
    | 9 => pure (.proj (← getName) (← getIndex) (← getTerm))
    | tag => return ← known (← get).terms tag
  modifyGet fun r => (term, { r with terms := r.terms.push term })

private def getConstant : Read ConstantVal :=
  return { name := ← getName, levelParams := ← getList getName, type := ← getTerm }

private def getHints : Read ReducibilityHints :=
  return match ← getNat with | 0 => .opaque | 1 => .abbrev | height + 2 => .regular height.toUInt32

private def getType : Read InductiveType :=
  return { name := ← getName, type := ← getTerm, ctors := ← getList (return ⟨← getName, ← getTerm⟩) }

private def getEntry : Read Entry := do
  let audited := (← getNat) != 0
  let declaration ← match ← getNat with
    | 0 => pure (.axiomDecl { toConstantVal := ← getConstant, isUnsafe := false })
    | 1 => pure (.thmDecl { toConstantVal := ← getConstant, value := ← getTerm })
    | 2 => pure (.opaqueDecl { toConstantVal := ← getConstant, value := ← getTerm, isUnsafe := false })
    | 3 => pure (.defnDecl
      { toConstantVal := ← getConstant, value := ← getTerm, hints := ← getHints, safety := .safe })
    | 4 => pure (.inductDecl (← getList getName) (← getIndex) (← getList getType) false)
    | _ => malformed
  return { declaration, audited }

def readEntries (bytes : ByteArray) : IO (List Entry) := ((getList getEntry).run bytes).run' {}

/-- The names that a declaration gives, recursors aside, and the terms in it. -/
def contents : Declaration → List Name × List Expr
  | .axiomDecl it => ([it.name], [it.type])
  | .thmDecl it | .opaqueDecl it | .defnDecl it => ([it.name], [it.type, it.value])
  | .inductDecl _ _ types _ => types.foldl (init := ([], [])) fun (names, terms) type =>
    (names ++ type.name :: type.ctors.map (·.name), terms ++ type.type :: type.ctors.map (·.type))
  | _ => ([], [])

def mentions (terms : List Expr) : Array Name := terms.foldl (· ++ ·.getUsedConstants) #[]

def isLocal (env : Environment) (name : Name) : Bool := env.constants.map₂.contains name

/-- Begins the name of an example that is kept. No text can spell it. -/
def keptExample := "_example»"

/-- Whether some text declares the constant. -/
def isWritten (env : Environment) (name : Name) : Bool :=
  let _ : MonadEnv (StateM Environment) := { getEnv := get, modifyEnv := modify }
  (name matches .str _ _) && name.getString!.startsWith keptExample ||
  ((findDeclarationRangesCore? name : StateM Environment _).run' (privateView env)).run.isSome

/-- Whether the name is of the kind that Lean makes for its own use, as it does for matchers. -/
def looksInternal (name : Name) : Bool :=
  ((privateToUserName? name).getD name).components.any fun
    | .str _ part => part.startsWith "_" || ["match_", "proof_", "eq_"].any fun (start : String) =>
      part.startsWith start && (part.toList.drop start.length).all fun c => c.isDigit || c == '_'
    | _ => true

/-- Such constants come and go, and change their numbers, as proofs change. -/
def isAuxiliary (env : Environment) (name : Name) : Bool :=
  (looksInternal name || isReservedName env name) && !isWritten env name

/-- Names the equation that gives a recursive definition's body. No text can spell it. -/
def unfoldingName (definition : Name) : Name := .num definition 0

/-- As `required` spells it. -/
def plainName (name : Name) : String := ((privateToUserName? name).getD name).toString (escape := false)

def userName (name : Name) : String := toString ((privateToUserName? name).getD name)

end Refold
