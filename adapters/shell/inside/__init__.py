"""Programs that run in the sandbox, where only the standard library can be imported."""
