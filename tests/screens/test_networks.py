import os
import subprocess
import sys

READ_A_SCREEN_FIRST = """
import builtins, os
plain_import = builtins.__import__
def watched(name, *arguments, **keywords):
    assert name != "onnxruntime" or os.environ.get("ORT_DISABLE_TELEMETRY") == "1"
    return plain_import(name, *arguments, **keywords)
builtins.__import__ = watched
from fetometry.screens import networks
networks.session(networks.LINE_SORTER)
"""


def test_telemetry_is_off_even_if_the_default_engine_never_runs():
    environment = {key: value for key, value in os.environ.items() if "TELEMETRY" not in key}
    subprocess.run([sys.executable, "-c", READ_A_SCREEN_FIRST], env=environment, check=True)
