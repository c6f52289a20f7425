"""Which rank holds which weights, and how they travel."""
