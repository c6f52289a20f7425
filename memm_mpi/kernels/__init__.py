"""Compiled inner loops.

numba compiles each kernel to self-contained machine code, once per machine. Later processes link
that code with llvmlite and never import numba, which costs more than half a second and 150 MB.
"""

from memm_mpi.kernels.kernel import inline, kernel, working_time
from memm_mpi.kernels.signature import Fixed

__all__ = ["Fixed", "inline", "kernel", "working_time"]
