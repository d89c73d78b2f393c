"""Keyword extraction: key phrases, TF-IDF, TextRank and keyness."""
