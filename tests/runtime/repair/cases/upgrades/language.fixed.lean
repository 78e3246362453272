theorem arith (n : Nat) : n + 2 > n + 1 := by simp +arith

theorem kernel : 2 ∣ 4 := by decide +kernel

def same (n : Nat) := n
theorem unfolded (p : Nat → Prop) (h : p (same 1) ∧ True) : p 1 := by simpa using! h

def keyword («meta» : Nat) := («meta», "meta")

structure Point where (x : Nat := 1)

private noncomputable def chosen : Nat := Classical.choice ⟨1⟩

def pieces (s : String) := s.trimAscii.toString.splitOn
def twice (s : String) := (s.takeEnd 2).toString ++ s

def bounded (xs : Array Nat) (h : 0 < xs.size) := xs.set 0 7 h

def numbered (xs : List Bool) := (xs.zipIdx.map Prod.swap).length

theorem idle (p : Prop) (h : p) : p ∧ p := by constructor <;> exact h

theorem second (x y : Nat) (xs : List Nat) (f : List Nat → List Nat → Prop)
    (h : f (x :: xs ++ xs) (y :: (xs ++ xs))) : f (x :: xs ++ xs) (y :: xs ++ xs) := by
  rw [List.cons_append (a := y)]
  with_reducible exact h

def Count := Nat
set_option backward.isDefEq.respectTransparency false in
/-- It takes a `Count` for a `Nat`. -/
theorem loose (xs : List Count) : @List.length Nat (@List.reverse Count xs) = xs.length := by
  rw [List.length_reverse]

def Own.toString (n : Nat) := s!"{n}!"
open Own
def shout := Own.toString (1 : Nat)

protected def Array.min?' (xs : Array Nat) (least := 0) := xs.foldl min least
def lowest (xs : Array Nat) := xs.min?' (least := 1)

def last (s : String) : Option String.Pos.Raw := some s.rawEndPos
