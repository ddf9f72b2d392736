"""The standard streams: who is at their other end, and which letters they carry."""

import io
import os
import sys
from typing import TextIO


def is_terminal(stream: TextIO | None) -> bool:
    if not (stream and stream.isatty()):
        return False
    if sys.platform == "win32":  # where NUL claims to be a terminal too
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))
    return True


def let_output_carry_any_text() -> None:
    """On Windows, a pipe or file would get the system's code page, which lacks most letters."""
    use_utf8 = sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING")
    for stream, errors in ((sys.stdout, "replace"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8" if use_utf8 else None, errors=errors)
