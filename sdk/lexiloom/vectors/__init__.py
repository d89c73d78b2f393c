"""The embedder protocols, the word-vector `Model` with its files, and nearest-neighbour search."""
