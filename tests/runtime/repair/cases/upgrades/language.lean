theorem arith (n : Nat) : n + 2 > n + 1 := by simp_arith

theorem kernel : 2 ∣ 4 := by decide!

def same (n : Nat) := n
theorem unfolded (p : Nat → Prop) (h : p (same 1) ∧ True) : p 1 := by simpa using h

def keyword (meta : Nat) := (meta, "meta")

structure Point := (x : Nat := 1)

private def chosen : Nat := Classical.choice ⟨1⟩

def pieces (s : String) := s.trim.splitOn
def twice (s : String) := s.takeRight 2 ++ s

def bounded (xs : Array Nat) (h : 0 < xs.size) := xs.set ⟨0, h⟩ 7

def numbered (xs : List Bool) := xs.enum.length

theorem idle (p : Prop) (h : p) : p ∧ p := by constructor <;> dsimp only <;> exact h

theorem second (x y : Nat) (xs : List Nat) (f : List Nat → List Nat → Prop)
    (h : f (x :: xs ++ xs) (y :: (xs ++ xs))) : f (x :: xs ++ xs) (y :: xs ++ xs) := by
  rw [List.cons_append y]
  with_reducible exact h

def Count := Nat
/-- It takes a `Count` for a `Nat`. -/
theorem loose (xs : List Count) : @List.length Nat (@List.reverse Count xs) = xs.length := by
  rw [List.length_reverse]

def Own.toString (n : Nat) := s!"{n}!"
open Own
def shout := toString (1 : Nat)

protected def Array.min? (xs : Array Nat) (least := 0) := xs.foldl min least
def lowest (xs : Array Nat) := xs.min? (least := 1)

def last (s : String) : Option String.Pos := some s.endPos
