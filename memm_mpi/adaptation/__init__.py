"""Learning a new domain from its raw text."""
