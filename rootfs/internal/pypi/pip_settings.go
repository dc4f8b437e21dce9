package pypi

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
)

// pipSettings are the user's settings of pip. Addresses in them may hold logins.
type pipSettings struct {
	// Public and PublicFiles are pip's own default index, which is uv's too, and the host of its files.
	Public, PublicFiles string
	Indexes, FindLinks  []string // the default index first
	Constraints         []string // files
	Options             launcher.PythonOptions
	Cert, Proxy         string
	Logins              map[string][]string // from .netrc: a name and a password, by address
}

// pipQuestion prints the options that `pip install` would run with. `pip config` does not
// give the defaults, or say which of several settings wins. It also finds the logins
// for the addresses in the variable ADDRESSES.
const pipQuestion = `
import json, os, sys
sys.path.insert(0, sys.argv[1])
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
from pip._vendor.requests.utils import get_netrc_auth
o, _ = create_command("install").parse_args([])
indexes = [] if o.no_index else [o.index_url] + o.extra_index_urls
switches = {"--pre": o.pre, "--prefer-binary": o.prefer_binary, "--no-deps": o.ignore_dependencies}
options = [name for name, on in switches.items() if on]
for name, packages in [("--no-binary", o.format_control.no_binary), ("--only-binary", o.format_control.only_binary)]:
    options += [name + "=" + package for package in sorted(packages)]
options.sort(key=lambda option: not option.endswith(":all:"))
if getattr(o, "uploaded_prior_to", None):
    options.append("--uploaded-prior-to=" + o.uploaded_prior_to.isoformat())
print(json.dumps({
    "public": PyPI.simple_url, "publicFiles": PyPI.file_storage_domain,
    "indexes": indexes, "findLinks": o.find_links, "constraints": o.constraints, "options": options,
    "cert": o.cert, "proxy": o.proxy,
    "logins": {url: get_netrc_auth(url) for url in indexes + os.environ["ADDRESSES"].split()},
}))`

// pipFingerprint changes with pip's settings, and takes no process to find.
func pipFingerprint() string {
	state := part.Stamp("/etc/pip.conf", "/etc/xdg/pip/pip.conf", hostbase.InUserHome(".pip/pip.conf"),
		hostbase.SettingDir("XDG_CONFIG_HOME", ".config")+"/pip/pip.conf", os.Getenv("PIP_CONFIG_FILE"))
	for _, variable := range slices.Sorted(slices.Values(os.Environ())) {
		if strings.HasPrefix(variable, "PIP_") || strings.HasPrefix(variable, "PIPX_") {
			state += variable + "\x00"
		}
	}
	return state
}

// readPipSettings asks a Python's pip for the user's settings, and for the logins of some more addresses.
func readPipSettings(ctx context.Context, i *hostbase.Interpreter, addresses []string) (pipSettings, error) {
	var settings pipSettings
	pip, name, err := hostbase.FindPip(i)
	if err != nil {
		return settings, err
	}
	if name != hostbase.PipWheel {
		pip = filepath.Dir(pip)
	}
	env := append(os.Environ(), "ADDRESSES="+strings.Join(addresses, " "))
	if err := hostbase.AskHost(ctx, &settings, env, i.Exe, "-I", "-c", pipQuestion, pip); err != nil {
		return settings, fmt.Errorf("read pip's settings: %w", err)
	}
	return settings, nil
}
