"""Print, as JSON, where this Python and its library are."""

import json
import os
import sys

library = os.path.realpath(os.path.dirname(os.__file__))
prefix = os.path.realpath(sys.base_prefix)
version = [str(number) for number in sys.version_info[:3]]
answer = {
    "exe": os.path.realpath(getattr(sys, "_base_executable", "") or sys.executable),
    "version": ".".join(version),
    "prefix": prefix,
    "data": [library],
    "sites": [
        library + "/site-packages",
        prefix + "/lib/python3/dist-packages",
        prefix + "/lib/python" + ".".join(version[:2]) + "/site-packages",
    ],
}
print(json.dumps(answer))
