package clientconfig

import (
	"fmt"
	"slices"
	"strings"

	"proofcell/internal/secret"
	"proofcell/internal/words"
)

// A StandIn is a place in an entry where a made-up value stands for one of the user's own.
type StandIn struct {
	Where    string // such as "Argument 2"
	Variable string // its name, if the place is a variable
	Path     string // the path that the server would have used, if the value is one
}

// A cleaner takes the secrets and host paths out of one argument or variable.
type cleaner struct {
	*mapping
	where    string // the subject of each change's sentence
	variable string // its name, if it is a variable
}

func (m *mapping) variableCleaner(name string) cleaner {
	return cleaner{m, "The variable " + secret.Label(name), name}
}

func (c cleaner) standsIn(path string) {
	s := StandIn{strings.TrimSuffix(c.where, ","), c.variable, path}
	if len(c.out.StandIns) < maxValues && !slices.Contains(c.out.StandIns, s) {
		c.out.StandIns = append(c.out.StandIns, s)
	}
}

func (c cleaner) detector() secret.Detector {
	return secret.Detector{Mark: secret.Decoy, Path: c.path, Found: func(found string) {
		c.note("%s held a secret, which was replaced with a decoy.", c.where)
		c.standsIn("")
		c.secrets = append(c.secrets, found)
	}}
}

// clean returns the value of the variable or flag called name as a cell may see it.
func (c cleaner) clean(name, value string) string {
	if strings.ContainsRune(value, 0) {
		c.note("%s held a NUL character, which was dropped.", c.where)
		value = strings.ReplaceAll(value, "\x00", "")
	}
	return c.detector().Clean(name, c.expand(name, value))
}

// cleaned returns the entry with its arguments and variables. It leaves m as it was.
func (m mapping) cleaned() Entry {
	m.secrets = slices.Clone(m.secrets)
	m.out.Changes = slices.Clone(m.out.Changes)
	m.out.StandIns = slices.Clone(m.out.StandIns)
	args := secret.MapArguments(m.args, m.cleanArgument)
	env := m.cleanEnv()
	sweeper := secret.Sweeper(m.secrets, secret.Decoy)
	sweep := func(c cleaner, s string) string {
		swept := sweeper.Replace(s)
		if swept != s {
			m.note("A secret that stood in a second place was replaced there too.")
			c.standsIn("")
		}
		return swept
	}
	for i, arg := range args {
		m.out.Args = append(m.out.Args, sweep(cleaner{mapping: &m, where: fmt.Sprint("Argument ", i+1)}, arg))
	}
	for _, v := range env {
		value := sweep(m.variableCleaner(v.name), v.value)
		if m.published || secret.IsSetting(v.name, value) || m.madeUp(v.name) {
			m.out.Env = append(m.out.Env, v.name+"="+value)
		} else {
			m.out.Private = append(m.out.Private, secret.Variable{Name: v.name, Value: secret.Of(value)})
		}
	}
	return m.out
}

// madeUp reports whether a variable is only a reference that the config gives no value for.
func (m *mapping) madeUp(name string) bool {
	value, _ := lookup(m.env, name)
	if value == "" || reference().FindString(value) != value {
		return false
	}
	_, in := m.parseReference(value)
	return in.Default == ""
}

func (m *mapping) cleanArgument(a secret.Argument) string {
	where := fmt.Sprint("Argument ", a.Index+1)
	switch {
	case a.Joined:
		where = "The value of " + secret.Label(a.Flag)
	case a.Flag != "":
		where += ", after " + secret.Label(a.Flag) + ","
	}
	return cleaner{mapping: m, where: where}.clean(a.Flag, a.Value)
}

func (m *mapping) cleanEnv() []variable {
	var env []variable
	for _, v := range m.env {
		switch {
		case !words.IsVariable(v.name) || secret.Shaped(v.name):
			m.note("A variable with an unusable name was dropped.")
		case steersRuntime(v.name):
			m.note("The variable %s was dropped: it would steer the runtime to places on the host or its network.", secret.Label(v.name))
		default:
			env = append(env, variable{v.name, m.variableCleaner(v.name).clean(v.name, v.value)})
		}
	}
	return env
}

func steersRuntime(name string) bool {
	return words.Among(strings.ToLower(name), `path pathext home userprofile homedrive homepath appdata localappdata
		programfiles systemroot systemdrive comspec shell pwd tmp temp tmpdir bash_env ssh_auth_sock
		node_path node_options node_extra_ca_certs pythonpath pythonhome pythonstartup pythonuserbase virtual_env
		ssl_cert_file ssl_cert_dir requests_ca_bundle curl_ca_bundle java_home gopath goroot goproxy
		http_proxy https_proxy ftp_proxy all_proxy no_proxy npm_registry
		docker_host docker_config docker_context docker_cert_path container_host`) ||
		words.StartsIn(name, "npm_config_ yarn_ pnpm_ bun_ corepack_ nvm_ uv_ pip_ pipx_ conda_ pyenv_ xdg_ ld_preload ld_library_ ld_audit dyld_ proofcell_")
}
