"""Structure files, their matrices, eigen-solvers and model updating."""
