"""Scoring models and tokenizers on public test sets."""
