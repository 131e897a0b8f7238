"""Under Wine, replace MSVC: run a Linux compiler with setup.py's arguments, and wait for it.

linux_compiler.py COMPILER ARGUMENT...
"""

import ctypes
import sys

compiler, *arguments = sys.argv[1:]
arguments = [argument for argument in arguments if not argument.startswith("/")]  # MSVC's flags
command = [part.replace("Z:", "").replace("\\", "/").encode() for part in (compiler, *arguments)]
# subprocess can start a Linux program from Wine, but cannot wait for it.
spawn = ctypes.WinDLL("ntdll")["__wine_unix_spawnvp"]
sys.exit(spawn((ctypes.c_char_p * (len(command) + 1))(*command), True))
