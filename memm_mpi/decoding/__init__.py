"""Using a model: `Segmenter` and `Tagger`. Nothing here imports training or MPI."""
