"""Rules for Python projects."""
