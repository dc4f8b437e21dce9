package rootfs

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"golang.org/x/net/http/httpproxy"

	"proofcell/internal/fault"
)

// pipSettings are the user's package indexes, and how to reach them.
type pipSettings struct {
	access
	indexes []*url.URL
}

// pipQuestion prints the options that `pip install` would run with. `pip config`
// does not give the defaults, or say which of several settings wins.
const pipQuestion = `
import json, sys
sys.path.insert(0, sys.argv[1])
from pip._internal.commands import create_command
from pip._vendor.requests.utils import get_netrc_auth
o, _ = create_command("install").parse_args([])
urls = [] if o.no_index else [o.index_url] + o.extra_index_urls
print(json.dumps({
    "indexes": [{"url": url, "login": get_netrc_auth(url)} for url in urls],
    "cert": o.cert, "proxy": o.proxy,
}))`

// pipFingerprint changes with pip's settings, and takes no process to find.
func pipFingerprint() string {
	state := stamp("/etc/pip.conf", "/etc/xdg/pip/pip.conf", inUserHome(".pip/pip.conf"),
		settingDir("XDG_CONFIG_HOME", ".config")+"/pip/pip.conf", os.Getenv("PIP_CONFIG_FILE"))
	return fmt.Sprint(state, os.Getenv("PIP_INDEX_URL"), "\x00", os.Getenv("PIP_EXTRA_INDEX_URL"))
}

// pipSettings asks the host's pip for the user's settings, once in a job.
func (j *job) pipSettings(ctx context.Context) (*pipSettings, error) {
	if j.pip != nil {
		return j.pip, nil
	}
	i, err := python.choose(ctx, j.Cache, python.candidates(), "")
	if err == nil {
		j.pip, err = readPipSettings(ctx, i)
	}
	return j.pip, err
}

func readPipSettings(ctx context.Context, i *interpreter) (*pipSettings, error) {
	pip, name, err := findPip(i)
	if err != nil {
		return nil, err
	}
	if name != pipWheel {
		pip = filepath.Dir(pip)
	}
	var answer struct {
		Indexes []struct {
			URL   string
			Login []string
		}
		Cert, Proxy string
	}
	if err := askHost(ctx, &answer, os.Environ(), i.Exe, "-I", "-c", pipQuestion, pip); err != nil {
		return nil, fmt.Errorf("read pip's settings: %w", err)
	}
	if len(answer.Indexes) == 0 {
		return nil, fault.Input("pip's setting no-index leaves no registry to install from")
	}

	s := &pipSettings{access: access{
		caFiles: []string{answer.Cert, os.Getenv("REQUESTS_CA_BUNDLE"), os.Getenv("CURL_CA_BUNDLE")},
		proxies: *httpproxy.FromEnvironment(),
	}}
	if answer.Proxy != "" {
		s.proxies.HTTPProxy, s.proxies.HTTPSProxy = answer.Proxy, answer.Proxy
	}
	for _, index := range answer.Indexes {
		u, err := s.addRegistry(index.URL)
		if err != nil {
			return nil, fault.Input("read an index URL in pip's settings: %w", err)
		}
		// An index keeps its files elsewhere on its host, behind the same login.
		if header, ok := s.credentials[scopeOf(u)]; ok {
			s.authorise("//"+u.Host, header)
		} else if len(index.Login) == 2 {
			s.authorise("//"+u.Host, basicAuth(index.Login[0], index.Login[1]))
		}
		s.indexes = append(s.indexes, u)
	}
	return s, nil
}
