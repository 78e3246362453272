"""Matrices of episodes: stating one, running it, forking it and learning from it."""
