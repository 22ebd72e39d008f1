import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def program(tmp_path):
    """Runs the program that the wheel installed, in the test's folder, and returns its output."""

    def run(*arguments):
        command = [Path(sysconfig.get_path("scripts")) / "orthonet", *map(str, arguments)]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run
