"""Bridges to other libraries, each of which is imported only on use."""
