"""What an index of texts is made of: its rows, its file, and the search for duplicates."""
