package installer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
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
	"proofcell/rootfs/internal/registry"
)

// settings are the user's settings of uv and pip, and the way to the indexes that they name.
type settings struct {
	uv     uvSettings
	pip    pipSettings
	client *registry.Client
	reader *registry.Proxy // reads listings through the cache, and serves no cell
}

// loadSettings reads them, once in a build.
func loadSettings(ctx context.Context, env plugin.Env) (settings, error) {
	return plugin.Once(env, func() (settings, error) {
		uv, err := readUVSettings()
		if err != nil {
			return settings{}, err
		}
		pip, err := readPipSettings(ctx, env.Store.Cache, uv.indexes())
		if err != nil {
			return settings{}, err
		}
		client, err := accessOf(uv, pip).NewClient(env.Logins)
		if err != nil {
			return settings{}, err
		}
		reader := registry.NewProxy(env.Store.Cache, client, nil)
		env.Store.Keep(reader)
		return settings{uv, pip, client, reader}, nil
	})
}

// Connect returns a client for the user's indexes, which is closed when the build ends.
func Connect(ctx context.Context, env plugin.Env) (*registry.Client, error) {
	s, err := loadSettings(ctx, env)
	return s.client, err
}

// accessOf returns how the installers would reach their indexes.
func accessOf(uv uvSettings, pip pipSettings) *registry.Access {
	access := &registry.Access{
		CAFiles: []string{pip.Cert, os.Getenv("REQUESTS_CA_BUNDLE"), os.Getenv("CURL_CA_BUNDLE")},
		Proxies: *httpproxy.FromEnvironment(),
	}
	if pip.Proxy != "" {
		access.Proxies.HTTPProxy = pip.Proxy
		access.Proxies.HTTPSProxy = pip.Proxy
	}
	// The login in an address comes first, then uv's own, and then that in .netrc.
	addLogin := func(address, uvHeader string) {
		var parsed registry.Access
		u, err := parsed.AddRegistry(address)
		if err != nil {
			return
		}
		header := cmp.Or(registry.CredentialFor(parsed.Credentials, u), uvHeader)
		if login := pip.Logins[address]; header == "" && len(login) == 2 {
			header = registry.BasicAuth(login[0], login[1])
		}
		if header != "" {
			access.Authorise(registry.ScopeOf(u), header)
			access.Authorise("//"+u.Host, header) // an index keeps its files elsewhere on its host
		}
	}
	for _, address := range slices.Concat(pip.Indexes, pip.FindLinks, uv.findLinks) {
		addLogin(address, "")
	}
	for _, index := range uv.indexes() {
		addLogin(index.Address, uvLogin(index))
	}
	return access
}

// hostRequirements reads files that the user's own settings name, and returns an option for each line.
func hostRequirements(option string, names []string) (launcher.PythonOptions, error) {
	var options launcher.PythonOptions
	for _, name := range names {
		file, err := pyfiles.ReadRequirements(hostbase.ExpandHome(name), os.ReadFile)
		lines := slices.Concat(file.Lines, file.Constraints)
		if err != nil || len(file.Options) > 0 || slices.ContainsFunc(lines, IsFromElsewhere) {
			return nil, Mismatch("make it a local file of names and versions, or unset it",
				"a file that your settings give as %s cannot be read, or holds other than packages of an index", option)
		}
		for _, line := range lines {
			options = append(options, option+"="+line)
		}
	}
	return options, nil
}

// IsFromElsewhere reports whether a requirement is anything but a package of an index.
func IsFromElsewhere(line string) bool { return !pyfiles.IsFromIndex(line) }

// Key returns what, beside the target and its runtime, decides how it is installed.
// Once the cache is warm, that takes no process to find.
func Key(ctx context.Context, env plugin.Env) (string, error) {
	uv, err := readUVSettings()
	if err != nil {
		return "", err
	}
	fingerprint := pipFingerprint()
	askPip := func() ([]string, error) {
		s, err := loadSettings(ctx, env)
		// An address may hold a login, and is refused when pip is used.
		isAddress := func(name string) bool { return strings.Contains(name, "://") }
		return slices.DeleteFunc(slices.Clone(s.pip.Constraints), isAddress), err
	}
	const label = "pip's files of constraints"
	files, err := part.Remember(ctx, env.Store.Cache, label, []string{"constraints", fingerprint}, askPip)
	if err != nil {
		return "", err
	}
	constraints, failure := hostRequirements("--constraint", files) // which matters only if pip is used
	o := env.Options
	key, err := json.Marshal([]any{o.Launcher.Python, o.Requires, fmt.Sprint(uv), constraints, failure != nil})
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

// Mismatch returns an error whose problem may quote a target.
func Mismatch(remedy, format string, args ...any) *part.MismatchError {
	return &part.MismatchError{Problem: inert.Line(inert.Clip(fmt.Sprintf(format, args...), 400)), Remedy: remedy}
}
