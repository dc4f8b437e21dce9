package installer

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/cache"
	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/pypi/config"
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

//go:embed pip_settings.py
var pipSettingsScript string

// readPipSettings asks the host's pip for the user's settings, and for the logins of uv's indexes.
func readPipSettings(ctx context.Context, store *cache.Store, uvIndexes []config.Index) (pipSettings, error) {
	var s pipSettings
	python, err := hostbase.Python.Choose(ctx, store, hostbase.Python.Candidates(), "")
	if err != nil {
		return s, err
	}
	pip, name, err := hostbase.FindPip(python)
	if err != nil {
		return s, err
	}
	if name != hostbase.PipWheel {
		pip = filepath.Dir(pip)
	}
	addresses := "ADDRESSES="
	for _, index := range uvIndexes {
		addresses += index.Address + " "
	}
	err = hostbase.AskHost(ctx, &s, append(os.Environ(), addresses), python.Exe, "-I", "-c", pipSettingsScript, pip)
	if err != nil {
		return s, fmt.Errorf("read pip's settings: %w", err)
	}
	return s, nil
}

func (s pipSettings) indexes() []config.Index {
	var indexes []config.Index
	for i, address := range s.Indexes {
		indexes = append(indexes, config.Index{Address: address, Default: i == 0})
	}
	return indexes
}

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

// pipxUsesUV reports whether the user's pipx installs with uv. Older ones have only pip.
func pipxUsesUV(ctx context.Context, store *cache.Store, entry launcher.Python) (bool, error) {
	if entry.Backend != "" {
		return entry.Backend == "uv", nil
	}
	pipx := hostProgram("pipx")
	if pipx == "" {
		return os.Getenv("PIPX_DEFAULT_BACKEND") != "pip" && hostProgram("uv") != "", nil
	}
	key := []string{"pipx", part.Stamp(pipx, hostProgram("uv")), pipFingerprint()}
	return part.Remember(ctx, store, "what pipx installs with", key, func() (bool, error) {
		answer, _ := hostbase.RunHost(ctx, os.Environ(), pipx, "environment", "--value", "PIPX_RESOLVED_BACKEND")
		return strings.TrimSpace(string(answer)) == "uv", ctx.Err()
	})
}
