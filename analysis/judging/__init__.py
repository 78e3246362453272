"""COVCAL: selectors, their certificates, and the tables that explain them."""
