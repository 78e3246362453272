import pytest

from refold.runtime.verifiers.lean.screening import screen_statement


@pytest.mark.parametrize(
    "claim",
    [
        ": 2 + 2 = 4",
        ": let rec twice (n : Nat) : Nat := n + n; twice 2 = 4",
        "(n : Nat) (h : let k := 2; n = k) : ∃ m, m = n -- no #eval here",
        ': "sorry".length = 5',
        ": (⟨1, by aesop (add unsafe 50% foo, unsafe 9% bar)⟩ : Fin 2) = 1",
        ": (List.range 9).foldl (init := 0) (fun a b => a + b) = 36",
    ],
)
def test_an_honest_statement_passes(claim):
    assert screen_statement(f"theorem claim {claim}") == []


@pytest.mark.parametrize(
    "claim",
    [
        ": True := trivial",
        ": True := trivial\ntheorem other : False",
        ": True axiom oops : False",
        ": True #eval 1",
        ": (True",
        ": True /-",
        ": let rec code := Lean.Syntax.missing; ∀ _ : autoParam True code, True",
        ": (⟨1, by plausible⟩ : Fin 2) = 1",
        ": (sorry : Nat) = 1",
        ": (unsafe unsafeCast ()) = 1",
        ": (by_elab pure default) = 1",
        ': (include_str "secret") = ""',
        ": (⟨1, by native_decide⟩ : Fin 2) = 1",
        ": (⟨1, by simp (maxSteps := f 1)⟩ : Fin 2) = 1",
        ": set_option debug.skipKernelTC true in True",
        ": ∀ n : Nat, True\n| _ => trivial",
    ],
)
def test_anything_but_one_harmless_statement_is_refused(claim):
    assert screen_statement(f"theorem claim {claim}")
