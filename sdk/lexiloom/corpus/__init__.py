"""From files and iterables to int32 ids on disk."""
