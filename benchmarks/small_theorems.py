"""Small theorems drawn at random, each with one proof, as a prover in training writes them."""

import random
from dataclasses import dataclass

HEADER = "import Lean\n\n"

# Each is a claim, its proof, and a false claim on which that proof fails.
FORMS = (
    ("(x y : Nat) (h : x + {a} ≤ y) : x < y + {b}", "omega", "(x y : Nat) (h : x + {a} ≤ y) : y < x + {b}"),
    ("(x y : Int) (h : {a} * x + {b} = y) : (y - {b}) % {a} = 0", "omega", "(x : Int) : {a} * x = x + {b}"),
    (
        "(xs : List Nat) : (xs ++ [{a}, {b}]).length = xs.length + 2",
        "simp",
        "(xs : List Nat) : (xs ++ [{a}, {b}]).length = xs.length",
    ),
    (
        "(xs : List Nat) : (xs.map (· + {a})).reverse = xs.reverse.map (· + {a})",
        "induction xs <;> simp_all",
        "(xs : List Nat) : xs.map (· + {a}) = xs",
    ),
    (
        "(p q : Prop) (h : p ∧ q) : q ∧ p ∧ {a} < {a} + {b}",
        "exact ⟨h.2, h.1, by decide⟩",
        "(p q : Prop) (h : p ∧ q) : q ∧ p ∧ {a} + {b} < {a}",
    ),
    (": ∀ i : Fin 6, i.val * {a} < 6 * {a} + {b}", "decide", ": ∀ i : Fin 6, i.val * {a} + {b} < {b}"),
    (
        "(x y : Nat) : (x + {a}) * y = y * x + {a} * y",
        "rw [Nat.add_mul, Nat.mul_comm x y]",
        "(x y : Nat) : (x + {a}) * y = y * x + {a} * y + {b}",
    ),
    (
        "(f : Nat → Nat) (h : ∀ n, f n ≤ n + {a}) : f {b} < {b} + {a} + 1",
        "have := h {b}\n  omega",
        "(f : Nat → Nat) (h : ∀ n, f n ≤ n + {a}) : f {b} < {b}",
    ),
)


@dataclass(frozen=True)
class Theorem:
    name: str
    statement: str  # with its header, up to the first tactic
    proof: str
    is_true: bool

    @property
    def task(self) -> str:
        return f"{self.statement}sorry\n"

    @property
    def code(self) -> str:
        return f"{self.statement}{self.proof}\n"


def draw(count: int, seed: int, header: str = HEADER) -> list[Theorem]:
    """About half of them are true."""
    rng, drawn = random.Random(seed), []
    for number in range(count):
        true_claim, proof, false_claim = rng.choice(FORMS)
        numbers, is_true = {"a": rng.randrange(2, 999), "b": rng.randrange(1, 999)}, rng.random() < 0.5
        claim = (true_claim if is_true else false_claim).format(**numbers)
        drawn.append(
            Theorem(
                f"t{number}", f"{header}theorem t{number} {claim} := by\n  ", proof.format(**numbers), is_true
            )
        )
    return drawn
