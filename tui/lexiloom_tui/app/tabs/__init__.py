"""The workbench's tabs. Each is imported and built when it is first shown."""
