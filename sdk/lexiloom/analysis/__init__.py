"""What users do with any embedder: embed a file, search it, compare senses and draw a map."""
