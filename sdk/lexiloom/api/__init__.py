"""The calls that know every kind of model and file. `lexiloom/__init__.pyi` makes them public."""
