package installer

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"proofcell/internal/fault"
	"proofcell/internal/launcher"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/pypi/config"
	"proofcell/rootfs/internal/registry"
)

// uvSettings are the user's settings of uv. Addresses in them may hold logins.
type uvSettings struct {
	config    config.Table           // from the user's and the system's uv.toml
	options   launcher.PythonOptions // from variables, but for those that name files
	files     launcher.PythonOptions // from those, with an option for each line
	findLinks []string
	// torchBackend, if set, makes uv take the packages of PyTorch from an index of their own.
	torchBackend string
}

// readUVSettings reads them as uv does, since the host need not have uv.
func readUVSettings() (uvSettings, error) {
	s := uvSettings{torchBackend: os.Getenv("UV_TORCH_BACKEND")}
	var layers []config.Table
	for _, name := range uvConfigFiles() {
		layer, err := readHostTable(name)
		if err != nil {
			return s, fault.Input("read uv's settings in %s: %w", name, err)
		}
		layers = append(layers, layer)
		s.torchBackend = cmp.Or(s.torchBackend, layer.String("torch-backend"))
	}
	s.config = config.MergeSettings(layers...)
	hasProxyIndex := slices.ContainsFunc(layers, func(layer config.Table) bool { return layer["proxy-index"] != nil })
	if hasProxyIndex || os.Getenv("UV_PROXY_INDEX") != "" {
		s.config["proxy-index"] = true // newUV refuses it
	}
	_, s.findLinks = s.config.Indexes()
	s.config.DropFlatIndexes()
	isComma := func(r rune) bool { return r == ',' }
	s.findLinks = append(s.findLinks, strings.FieldsFunc(os.Getenv("UV_FIND_LINKS"), isComma)...)

	for _, option := range launcher.UVOptions {
		values := option.ValuesIn(os.Getenv(option.Variable))
		if option.Kind != launcher.RequirementsFile {
			for _, value := range values {
				s.options = append(s.options, option.With(value))
			}
			continue
		}
		lines, err := hostRequirements(option.Name, values)
		if err != nil {
			return s, err
		}
		s.files = append(s.files, lines...)
	}
	return s, nil
}

func (s uvSettings) indexes() []config.Index { return uvIndexes(s.options, s.config) }

// uvConfigFiles returns the files that uv reads outside a project, the weightiest first.
func uvConfigFiles() []string {
	isOn := func(variable string) bool { return launcher.PythonOption{}.ValuesIn(os.Getenv(variable)) != nil }
	if name := os.Getenv("UV_CONFIG_FILE"); name != "" {
		return []string{name}
	}
	if isOn("UV_NO_CONFIG") {
		return nil
	}
	names := []string{hostbase.SettingDir("XDG_CONFIG_HOME", ".config") + "/uv/uv.toml"}
	if isOn("UV_NO_SYSTEM_CONFIG") {
		return names
	}
	for _, dir := range append(filepath.SplitList(cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg")), "/etc") {
		if _, err := os.Stat(dir + "/uv/uv.toml"); err == nil {
			return append(names, dir+"/uv/uv.toml")
		}
	}
	return names
}

// readHostTable returns nil for a file that is not there. Its errors quote nothing, since the file may hold logins.
func readHostTable(name string) (config.Table, error) {
	content, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	table, err := config.ParseTable(content)
	if err != nil {
		return nil, errors.New("it is not valid TOML")
	}
	return table, nil
}

// uvLogin returns the Authorization header that uv's variables or `uv auth login` give an index, or "".
func uvLogin(index config.Index) string {
	prefix := "UV_INDEX_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(index.Name))
	user := os.Getenv(prefix + "_USERNAME")
	password := os.Getenv(prefix + "_PASSWORD")
	if index.Name != "" && user+password != "" {
		return registry.BasicAuth(user, password)
	}
	dataHome := hostbase.SettingDir("XDG_DATA_HOME", ".local/share")
	dir := cmp.Or(os.Getenv("UV_CREDENTIALS_DIR"), dataHome+"/uv/credentials")
	store, _ := readHostTable(dir + "/credentials.toml") // uv too goes on without one that it cannot read
	for _, login := range store.Tables("credential") {
		service := strings.TrimRight(login.String("service"), "/") + "/"
		switch {
		case service == "/" || !strings.HasPrefix(index.Address+"/", service):
		case login.String("token") != "":
			return "Bearer " + login.String("token")
		default:
			return registry.BasicAuth(login.String("username"), login.String("password"))
		}
	}
	return ""
}
