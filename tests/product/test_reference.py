import subprocess
import sys

from tests.support.reference import PAGE, reference


def test_the_command_reference_is_what_the_help_says():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run bin/reference."


def test_help_loads_no_heavy_library():
    script = """import sys; from a2d2.interfaces.cli.main import cli
cli(['--help'], standalone_mode=False); print(*sys.modules)"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert not {"pydantic", "rich", "temporalio", "httpx"} & set(loaded)
