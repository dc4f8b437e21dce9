package clientconfig

import (
	"encoding/json"
	"errors"
	"strings"

	"proofcell/internal/secret"
)

var errRemote = errors.New("it is a remote server, whose code cannot be run in a cell: " +
	"add --remote to read what it lists, or audit its package or repository")

// A Remote is where an entry's server is, if it runs elsewhere.
type Remote struct {
	Address secret.Value
	// Headers are those that the config writes out. One that refers to a variable is left out, with a note.
	Headers []secret.Variable
}

// declaredRemote keeps the address and headers of a remote entry, and returns why it has no target.
func (m *mapping) declaredRemote(settings object) error {
	address := m.expandDefaults(optional[string](settings.get("url")))
	if reference().MatchString(address) || strings.Contains(address, "{") {
		return errors.New("it is a remote server whose address the config does not write out: audit that address by name")
	}
	m.out.Remote = &Remote{Address: secret.Of(address)}
	headers := objectOf(settings.get("headers"))
	headers = append(headers, objectOf(settings.get("http_headers"))...)
	headers = append(headers, objectOf(objectOf(settings.get("requestOptions")).get("headers"))...)
	for _, header := range headers[:min(len(headers), maxValues)] {
		value := string(optional[scalar](header.value))
		if reference().MatchString(value) {
			m.note("The header %s refers to a value from outside the config, and was left out: give it with --header.",
				secret.Label(header.name))
			continue
		}
		m.out.Remote.Headers = append(m.out.Remote.Headers, secret.Variable{Name: header.name, Value: secret.Of(value)})
	}
	return errRemote
}

// listedRemote returns the entry of a server.json that has only remote servers, for the first of them.
func listedRemote(name string, remotes []json.RawMessage) Entry {
	m := &mapping{out: Entry{Name: name}}
	address := objectOf(remotes[0]).get("url")
	if address == nil {
		return m.finish(errors.New(`its remote server has no "url"`))
	}
	return m.finish(m.declaredRemote(object{{"url", address}}))
}
