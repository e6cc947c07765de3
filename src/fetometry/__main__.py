"""The `fetometry` command."""

import gc
import os
import sys

_MEASURING_COMMANDS = ("demo", "exam", "measure", "review")


def main() -> None:
    # Our work is spread over threads and processes already, and idle BLAS threads slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    arguments = sys.argv[1:]
    if arguments and arguments[0] in _MEASURING_COMMANDS and "--help" not in arguments:
        from fetometry.batch.launching import launch_spare

        launch_spare()  # It imports its libraries while the arguments are still being parsed.
    from fetometry.cli import run

    try:
        run()
    finally:
        gc.freeze()  # Collecting every module's garbage would only delay the exit.


if __name__ == "__main__":
    main()
