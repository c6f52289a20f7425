"""Maximum-entropy Markov models trained over MPI, for word segmentation and tagging."""

__version__ = "0.1.0"
