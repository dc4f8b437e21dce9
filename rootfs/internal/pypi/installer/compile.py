"""Compiles the Python files under the folder that is its argument.

This runs in a cell, without the site module, so that no .pth file or module of a
package gets to run in it.
"""

import os
import py_compile
import sys
import warnings

# What a process has compiled before shows in its next file, so the shares are
# the same however many processors there are.
SHARES: int = 4

sources: "list[str]" = sorted(
    os.path.join(folder, name)
    for folder, _, names in os.walk(sys.argv[1])
    if "tests" not in folder.split("/")
    for name in names
    if name.endswith(".py")
)
warnings.simplefilter("ignore")
for share in range(SHARES):
    if os.fork() == 0:
        for source in sources[share::SHARES]:
            try:
                py_compile.compile(source, doraise=True, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
            except Exception:
                pass  # packages hold templates, and files for other versions of Python
        os._exit(0)
for _ in range(SHARES):
    os.wait()
