"""The columns of a sentence that is to be segmented, each from a provider."""
