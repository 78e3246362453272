set_option autoImplicit false

theorem claim $statement := by
  $tactic
