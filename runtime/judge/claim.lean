set_option autoImplicit false

$preamble$declaration := by
  $tactic
