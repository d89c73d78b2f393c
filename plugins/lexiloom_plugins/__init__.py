"""The built-in plugins. They arrive through entry points, and use only what any other plugin may use."""
