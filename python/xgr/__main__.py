"""The xgr command, which the wheel carries. Text is handled here, and all else by the program in C."""

import os
import signal
import sys
from typing import NoReturn

from xgr import _text_command
from xgr._native import FOLDER


def main() -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that.
    if _text_command.takes(sys.argv[1:]):
        sys.exit(_text_command.main(sys.argv[1:]))
    os.execv(FOLDER / "xgr", ["xgr", *sys.argv[1:]])


if __name__ == "__main__":
    main()
