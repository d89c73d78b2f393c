"""What any embedder can do with texts: embed a file, search it, and draw a map."""
