"""Run `python -m benchmarks.NAME --help` for speed, accuracy, tagging or scaling.

They need the `bench` extra, an MPI, GNU time, and the corpora in the folder MEMM_MPI_CORPORA.
"""
