"""List in the file "foreign" each N whose N.pyc is not what N.py compiles to."""

import marshal
import sys

HEADER_SIZE = 16


def is_compiled_from_source(n: int, level: int) -> bool:
    """Compare the two files of one module, and run neither."""
    try:
        with open(f"{n}.py", "rb") as source, open(f"{n}.pyc", "rb") as compiled:
            fresh = compile(source.read(), "", "exec", dont_inherit=True, optimize=level)
            return bool(fresh == marshal.loads(compiled.read()[HEADER_SIZE:]))
    except Exception:
        return False


with open("foreign", "w") as foreign:
    for n, level in enumerate(sys.argv[1:]):
        if not is_compiled_from_source(n, int(level)):
            print(n, file=foreign)
