"""Paths through a sentence's tags: the best, the n best, and their probabilities.

All three model types decode as one kind of chain, in which a path scores

    Σ emissions[i, y_i] + Σ transitions[y_{i-1}, y_i] + finals[y_last]

A score of minus infinity forbids.
"""
