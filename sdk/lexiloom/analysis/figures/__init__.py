"""Maps of words as figures, drawn by matplotlib."""
