"""`refold upgrade`: a project after a toolchain or dependency bump."""
