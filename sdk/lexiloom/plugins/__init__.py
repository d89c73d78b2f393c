"""The plugin core: hooks, the specs that they return, typed options and the registry."""
