"""The elmo plugin."""
