package clientconfig

import (
	"fmt"
	"slices"
	"strings"

	"proofcell/internal/lazy"
)

const maxValues = 1000

// A mapping is one server on its way to an Entry. Its errors become the entry's
// Unauditable, so they quote nothing but a label.
type mapping struct {
	scope
	out Entry

	// These are as the config has them, until finish cleans them.
	args []string
	env  []variable
	cwd  string

	container bool    // absolute paths are the image's own, unless mounted
	mounts    []mount // of the container
	secrets   []string
	noted     map[string]bool
}

type variable struct{ name, value string }

func (m *mapping) note(format string, args ...any) {
	sentence := fmt.Sprintf(format, args...)
	if m.noted == nil {
		m.noted = map[string]bool{}
	}
	if !m.noted[sentence] {
		m.noted[sentence] = true
		m.out.Changes = append(m.out.Changes, sentence)
	}
}

func (m *mapping) setenv(name, value string) {
	if i := slices.IndexFunc(m.env, func(v variable) bool { return v.name == name }); i >= 0 {
		m.env[i].value = value
	} else if len(m.env) <= maxValues {
		m.env = append(m.env, variable{name, value})
	}
}

// inherit sets a variable that the client would take from the host.
func (m *mapping) inherit(name string) { m.setenv(name, "${env:"+name+"}") }

func lookup(env []variable, name string) (string, bool) {
	for _, v := range env {
		if v.name == name {
			return v.value, true
		}
	}
	return "", false
}

// finish returns the entry, given the outcome of looking for its target.
func (m *mapping) finish(err error) Entry {
	if err == nil && len(m.args)+len(m.env) > maxValues {
		err = fmt.Errorf("it has more than %d arguments and variables", maxValues)
	}
	if err != nil {
		return Entry{Name: m.out.Name, Disabled: m.out.Disabled, Unauditable: err.Error()}
	}
	if m.cwd != "" && !m.out.Local {
		m.note("The working folder was dropped.")
	}
	m.cleanArgs()
	m.cleanEnv()
	m.sweep()
	return m.out
}

var (
	variableName = lazy.Regexp(`^[A-Za-z_][\w.-]{0,127}$`)
	plainName    = lazy.Regexp(`^-{0,2}[A-Za-z_][\w.+-]{0,63}$`)
	plainFlag    = lazy.Regexp(`^--?[A-Za-z][\w.-]*$`)
	// gluedFlag is a short flag for a secret, with the value attached.
	gluedFlag = lazy.Regexp(`^-[pPkt][A-Za-z]*[^A-Za-z=-]`)
)

// label returns a name from the config if it is safe to show.
func label(name string) string {
	if !plainName().MatchString(name) || gluedFlag().MatchString(name) || looksSecret(name) {
		return "(name withheld)"
	}
	return name
}

func (m *mapping) cleanEnv() {
	for _, v := range m.env {
		switch {
		case !variableName().MatchString(v.name) || looksSecret(v.name):
			m.note("A variable with an unusable name was dropped.")
		case steersRuntime(v.name):
			m.note("The variable %s was dropped: it would steer the runtime to places on the host or its network.", label(v.name))
		default:
			m.out.Env = append(m.out.Env, v.name+"="+m.clean("The variable "+label(v.name), v.name, v.value))
		}
	}
}

func steersRuntime(name string) bool {
	return among(strings.ToLower(name), `path pathext home userprofile homedrive homepath appdata localappdata
		programfiles systemroot systemdrive comspec shell pwd tmp temp tmpdir bash_env ssh_auth_sock
		node_path node_options node_extra_ca_certs pythonpath pythonhome pythonstartup pythonuserbase virtual_env
		ssl_cert_file ssl_cert_dir requests_ca_bundle curl_ca_bundle java_home gopath goroot goproxy
		http_proxy https_proxy ftp_proxy all_proxy no_proxy npm_registry
		docker_host docker_config docker_context docker_cert_path container_host`) ||
		startsIn(name, "npm_config_ yarn_ pnpm_ bun_ corepack_ nvm_ uv_ pip_ pipx_ conda_ pyenv_ xdg_ ld_preload ld_library_ ld_audit dyld_ proofcell_")
}

func (m *mapping) cleanArgs() {
	flag := "" // the flag that the next argument may be the value of
	for i, arg := range m.args {
		where := fmt.Sprintf("Argument %d", i+1)
		name, value, joined := strings.Cut(arg, "=")
		isFlag := plainFlag().MatchString(name) && !gluedFlag().MatchString(name) && !looksSecret(name)
		if roleOf(flag).secret() && !strings.HasPrefix(arg, "--") && len(arg) > 2 {
			isFlag = false // a password may begin with a dash
		}
		switch {
		case isFlag && joined:
			arg, flag = name+"="+m.clean("The value of "+label(name), name, value), ""
		case isFlag:
			flag = arg
		case gluedFlag().MatchString(arg) && !roleOf(flag).secret():
			arg, flag = arg[:2]+m.clean(where, arg[:2], arg[2:]), ""
		default:
			if flag != "" {
				where += ", after " + label(flag) + ","
			}
			arg = m.clean(where, flag, arg)
			// Some servers take a header's name and its value as two arguments.
			if roleOf(flag).header() && plainName().MatchString(arg) {
				flag = arg
			} else {
				flag = ""
			}
		}
		m.out.Args = append(m.out.Args, arg)
	}
}

// sweep replaces the secrets that were recognised in one place wherever else
// they stand. Plain words are spared: a password is often "postgres".
func (m *mapping) sweep() {
	slices.SortFunc(m.secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range m.secrets {
		if len(secret) >= 6 && strings.Trim(secret, "abcdefghijklmnopqrstuvwxyz") != "" {
			pairs = append(pairs, secret, secretMark)
		}
	}
	replacer := strings.NewReplacer(pairs...)
	replace := func(s string) string {
		swept := replacer.Replace(s)
		if swept != s {
			m.note("A secret that stood in a second place was replaced there too.")
		}
		return swept
	}
	for i, arg := range m.out.Args {
		m.out.Args[i] = replace(arg)
	}
	for i, v := range m.out.Env {
		name, value, _ := strings.Cut(v, "=")
		m.out.Env[i] = name + "=" + replace(value)
	}
}
