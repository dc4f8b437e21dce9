"""Prints, as JSON, the settings that `pip install` would run with.

`pip config` does not give the defaults, or say which of several settings wins.
The argument is where pip is. The logins in .netrc are looked up for pip's
indexes, and for the addresses in the variable ADDRESSES.
"""

import json
import os
import sys
from typing import Callable

sys.path.insert(0, sys.argv[1])

from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
from pip._vendor.requests.utils import get_netrc_auth

login_for: "Callable[[str], tuple[str, str] | None]" = get_netrc_auth

given, _ = create_command("install").parse_args([])
indexes: "list[str]" = [] if given.no_index else [given.index_url, *given.extra_index_urls]
addresses: "list[str]" = indexes + os.environ["ADDRESSES"].split()

switches = {"--pre": given.pre, "--prefer-binary": given.prefer_binary, "--no-deps": given.ignore_dependencies}
options: "list[str]" = [name for name, on in switches.items() if on]
options += ["--no-binary=" + name for name in sorted(given.format_control.no_binary)]
options += ["--only-binary=" + name for name in sorted(given.format_control.only_binary)]
options.sort(key=lambda option: not option.endswith(":all:"))
if getattr(given, "uploaded_prior_to", None):
    options.append("--uploaded-prior-to=" + given.uploaded_prior_to.isoformat())

settings = {
    "public": PyPI.simple_url,
    "publicFiles": PyPI.file_storage_domain,
    "indexes": indexes,
    "findLinks": given.find_links,
    "constraints": given.constraints,
    "options": options,
    "cert": given.cert,
    "proxy": given.proxy,
    "logins": {address: login_for(address) for address in addresses},
}
print(json.dumps(settings))
