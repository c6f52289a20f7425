"""From a corpus to a model. `job` tells the whole story; start there."""
