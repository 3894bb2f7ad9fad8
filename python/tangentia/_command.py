"""The `tangentia` command, as the wheel installs it."""

import sys

from ._core import run_command


def main() -> int:
    return run_command(sys.argv)
