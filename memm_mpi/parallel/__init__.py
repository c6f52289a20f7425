"""Ranks: how they talk, how they were started, and what their hosts can give them."""
