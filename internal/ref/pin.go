package ref

import "strings"

// WithPin returns the text of r with another pin. Only a package's reference may have one already,
// beside the pin that asks for the default. Parse tells whether the new text is valid.
func (r Ref) WithPin(pin string) string {
	switch {
	case r.Kind == Git:
		repository, fragment, _ := strings.Cut(r.text, "#")
		return repository + "#" + pin + strings.TrimPrefix(fragment, r.Pin)
	case r.Kind == OCI && strings.HasPrefix(pin, "sha256:"):
		return strings.TrimSuffix(r.text, ":latest") + "@" + pin
	case r.Kind == OCI:
		return strings.TrimSuffix(r.text, ":latest") + ":" + pin
	}
	return strings.TrimSuffix(strings.TrimSuffix(r.text, r.Pin), "@") + "@" + pin
}
