"""Minimising the objective: L-BFGS, when to stop, and checkpoints."""
