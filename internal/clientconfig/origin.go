package clientconfig

import (
	"errors"
	"net/url"
	"strings"

	"proofcell/internal/lazy"
	"proofcell/internal/secret"
	"proofcell/internal/words"
)

// setRegistry demands that the entry's package come from the registry at address.
func (m *mapping) setRegistry(address string) (err error) {
	m.out.Launcher.Registry, err = publicRegistry(address)
	return err
}

// publicRegistry returns a registry's address as it may be stored in public: without any login and query.
func publicRegistry(address string) (string, error) {
	address = strings.TrimSpace(address)
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || !words.Among(u.Scheme, "http https") {
		return "", errors.New("the address of its registry is not an http or https URL: correct that, or audit its package by name")
	}
	// A password that holds a slash is read as a port and a path.
	if secret.Shaped(u.Path) || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") && !strings.Contains(u.Path, "/@") {
		return "", errors.New("the address of its registry seems to hold a secret: " +
			"name that registry in your own settings, and audit its package by name")
	}
	public := url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host), Path: u.Path, RawPath: u.RawPath}
	return public.String(), nil
}

var sha256Hex = lazy.Regexp(`^[0-9a-f]{64}$`)

// setOrigin demands the registry and the hash that a listing gives for its package.
func (m *mapping) setOrigin(p registryPackage) error {
	if sum := strings.ToLower(strings.TrimSpace(string(p.FileSHA256))); sum != "" {
		sum = strings.TrimPrefix(sum, "sha256:")
		if !sha256Hex().MatchString(sum) {
			return errors.New("its fileSha256 is not 64 hexadecimal digits: correct that, or audit its package by name")
		}
		m.out.Launcher.SHA256 = sum
	}
	// The registry of an image becomes a part of its name.
	if strings.TrimSpace(p.RegistryBaseURL) == "" || p.kind() == "oci" {
		return nil
	}
	return m.setRegistry(p.RegistryBaseURL)
}
