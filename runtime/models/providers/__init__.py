"""The routes to hosted models."""
