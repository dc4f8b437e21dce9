package pypi

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"proofcell/internal/inert"
	"proofcell/internal/launcher"
	"proofcell/internal/pyfiles"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi/config"
	"proofcell/rootfs/internal/registry"
)

// pythonSettings are the user's settings of uv and pip, and how to reach the indexes that they name.
type pythonSettings struct {
	registry.Access
	uv  uvSettings
	pip pipSettings
}

// loadPythonSettings reads them, once in a build.
func loadPythonSettings(ctx context.Context, env plugin.Env) (*pythonSettings, error) {
	return plugin.Once(env, func() (*pythonSettings, error) { return readPythonSettings(ctx, env) })
}

func readPythonSettings(ctx context.Context, env plugin.Env) (*pythonSettings, error) {
	uv, err := readUVSettings()
	if err != nil {
		return nil, err
	}
	i, err := hostbase.Python.Choose(ctx, env.Store.Cache, hostbase.Python.Candidates(), "")
	if err != nil {
		return nil, err
	}
	indexes := uvIndexes(uv.options, uv.config)
	var addresses []string
	for _, index := range indexes {
		addresses = append(addresses, index.Address)
	}
	pip, err := readPipSettings(ctx, i, addresses)
	if err != nil {
		return nil, err
	}

	s := &pythonSettings{uv: uv, pip: pip}
	s.CAFiles = []string{pip.Cert, os.Getenv("REQUESTS_CA_BUNDLE"), os.Getenv("CURL_CA_BUNDLE")}
	s.Proxies = *httpproxy.FromEnvironment()
	if pip.Proxy != "" {
		s.Proxies.HTTPProxy, s.Proxies.HTTPSProxy = pip.Proxy, pip.Proxy
	}
	for _, address := range slices.Concat(pip.Indexes, pip.FindLinks, uv.findLinks) {
		s.addLogin(address, "")
	}
	for _, index := range indexes {
		s.addLogin(index.Address, uvLogin(index))
	}
	return s, nil
}

// addLogin keeps the login of an index: the one in its address, or else header, or else that in .netrc.
func (s *pythonSettings) addLogin(address, header string) {
	var own registry.Access
	u, err := own.AddRegistry(address)
	if err != nil {
		return
	}
	if inAddress := registry.CredentialFor(own.Credentials, u); inAddress != "" {
		header = inAddress
	}
	if login := s.pip.Logins[address]; header == "" && len(login) == 2 {
		header = registry.BasicAuth(login[0], login[1])
	}
	if header != "" {
		s.Authorise(registry.ScopeOf(u), header)
		s.Authorise("//"+u.Host, header) // an index keeps its files elsewhere on its host
	}
}

// indexURL returns an index's address without its login and ending in a slash, or nil if it is no web address.
func indexURL(address string) *url.URL {
	u, _ := new(registry.Access).AddRegistry(address)
	return u
}

// pipIndexes returns the indexes of pip's settings.
func (s *pythonSettings) pipIndexes() []config.Index {
	var indexes []config.Index
	for i, address := range s.pip.Indexes {
		indexes = append(indexes, config.Index{Address: address, Default: i == 0})
	}
	return indexes
}

// hostRequirements reads files that the user's own settings name, and returns an option for each line.
func hostRequirements(option string, names []string) (launcher.PythonOptions, error) {
	var options launcher.PythonOptions
	for _, name := range names {
		file, err := pyfiles.ReadRequirements(hostbase.ExpandHome(name), os.ReadFile)
		lines := slices.Concat(file.Lines, file.Constraints)
		isOther := func(line string) bool { return !pyfiles.IsFromIndex(line) }
		if err != nil || len(file.Options) > 0 || slices.ContainsFunc(lines, isOther) {
			return nil, &part.MismatchError{
				Problem: "a file that your settings give as " + option + " cannot be read, or holds other than packages of an index",
				Remedy:  "make it a local file of names and versions, or unset it",
			}
		}
		for _, line := range lines {
			options = append(options, option+"="+line)
		}
	}
	return options, nil
}

// pythonKey returns what, beside the target and its runtime, decides how it is installed.
// Once the cache is warm, that takes no process to find.
func pythonKey(ctx context.Context, env plugin.Env) (string, error) {
	uv, err := readUVSettings()
	if err != nil {
		return "", err
	}
	fingerprint := pipFingerprint()
	files, err := part.Remember(ctx, env.Store.Cache, "pip's files of constraints", []string{"constraints", fingerprint}, func() ([]string, error) {
		s, err := loadPythonSettings(ctx, env)
		if err != nil {
			return nil, err
		}
		// An address may hold a login, and is refused when pip is used.
		return slices.DeleteFunc(slices.Clone(s.pip.Constraints), func(name string) bool { return strings.Contains(name, "://") }), nil
	})
	if err != nil {
		return "", err
	}
	constraints, failure := hostRequirements("--constraint", files) // which matters only if pip is used
	key, err := json.Marshal([]any{
		env.Options.Launcher.Python, env.Options.Requires, fmt.Sprint(uv), constraints, failure != nil,
	})
	return string(key) + fingerprint + part.Stamp(hostProgram("uv"), hostProgram("pipx")), err
}

// hostProgram returns the path of a program on PATH, or "".
func hostProgram(name string) string {
	program, err := exec.LookPath(name)
	if err != nil || !filepath.IsAbs(program) {
		return ""
	}
	return program
}

// pipxUsesUV reports whether the user's pipx installs with uv. Older ones have only pip.
func pipxUsesUV(ctx context.Context, env plugin.Env) (bool, error) {
	if backend := env.Options.Launcher.Python.Backend; backend != "" {
		return backend == "uv", nil
	}
	pipx := hostProgram("pipx")
	if pipx == "" {
		return os.Getenv("PIPX_DEFAULT_BACKEND") != "pip" && hostProgram("uv") != "", nil
	}
	key := []string{"pipx", part.Stamp(pipx, hostProgram("uv")), pipFingerprint()}
	return part.Remember(ctx, env.Store.Cache, "what pipx installs with", key, func() (bool, error) {
		answer, _ := hostbase.RunHost(ctx, os.Environ(), pipx, "environment", "--value", "PIPX_RESOLVED_BACKEND")
		return strings.TrimSpace(string(answer)) == "uv", ctx.Err()
	})
}

// pythonMismatch returns a [*MismatchError] whose problem may quote a target.
func pythonMismatch(remedy, format string, args ...any) *part.MismatchError {
	return &part.MismatchError{Problem: inert.Line(inert.Clip(fmt.Sprintf(format, args...), 400)), Remedy: remedy}
}
