"""Where tasks come from: files and mining."""
