"""The event types, the log that holds them, and its SQL views."""
