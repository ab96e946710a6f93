"""What a project's files say of its tests, read without running them."""
