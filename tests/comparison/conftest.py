from tests.runner.conftest import scratch_folder  # noqa: F401
