"""The judge: sample answers, class them, state them in Lean, and try to prove each."""
