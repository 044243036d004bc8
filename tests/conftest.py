def pytest_xdist_setupnodes():
    """ArviZ's first import of a day writes a file, and fails if two workers do so at once."""
    import arviz  # noqa: F401
