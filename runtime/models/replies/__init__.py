"""From a model's reply to the code in it, and to what is recorded."""
