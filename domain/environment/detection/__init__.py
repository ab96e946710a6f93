"""Rules that work out a recipe from a repository's files, with no model and no I/O. Start at `rules.py`."""
