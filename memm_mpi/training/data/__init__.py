"""From a corpus or a feature store to each rank's examples."""
