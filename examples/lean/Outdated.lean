import Std.Classes.Ord.Basic

/-! A file from an older Lean, for `refold upgrade`. -/

theorem List.sum_reverse (xs : List Nat) : xs.reverse.sum = xs.sum := by
  induction xs with
  | nil => rfl
  | cons x xs ih => simp [ih, Nat.add_comm]

def first (names : List String) : String := (names.get? 0).getD "nobody"

theorem first_nil : first [] = "nobody" := rfl

theorem both_empty (xs ys : List Nat) (h : xs ++ ys = []) : xs = [] :=
  (List.append_eq_nil.mp h).1
