"""The checker outside any experiment."""
