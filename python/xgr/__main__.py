"""The xgr command, which the wheel carries."""

import os
import signal
import sys
from typing import NoReturn

from xgr._native import FOLDER


def main() -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that.
    os.execv(FOLDER / "xgr", ["xgr", *sys.argv[1:]])


if __name__ == "__main__":
    main()
