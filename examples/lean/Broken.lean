/-! Three proofs for `refold repair`: one was never written, one cites an old name, and one stops short. -/

def double : Nat → Nat
  | 0 => 0
  | n + 1 => double n + 2

theorem double_eq_two_mul (n : Nat) : double n = 2 * n := sorry

theorem double_add (m n : Nat) : double (m + n) = double m + double n := by
  rw [double_eq, double_eq, double_eq]
  omega

def total : List Nat → Nat
  | [] => 0
  | x :: xs => x + total xs

theorem total_append (xs ys : List Nat) : total (xs ++ ys) = total xs + total ys := by
  induction xs with
  | nil => simp [total]
  | cons x xs ih =>
    simp only [List.cons_append, total]
