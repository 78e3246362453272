"""Small edits that make a Lean command compile again: another name, other arguments, a step less."""
