"""From files to a spec, and the `.loom` file.

`readers` has one entry for each format, and `settings` decides what the files do not say.
"""
