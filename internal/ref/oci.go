package ref

import (
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"proofcell/internal/fault"
	"proofcell/internal/secret"
)

// OCI is the kind of oci:REF.
const OCI Kind = "oci:"

// parseOCI reads PATH[:TAG] if there is such a path, and otherwise a registry's reference.
func parseOCI(text string) (Ref, error) {
	r := Ref{Pin: imagePin(text)}
	for end := len(text); end > 0; end = strings.LastIndex(text[:end], ":") {
		if isLocalImage(text[:end]) {
			r.Path = text[:end]
			r.Tag = strings.TrimPrefix(text[end:], ":")
			r.Server = string(OCI) + r.Path
			return r, nil
		}
	}
	image, err := name.ParseReference(text)
	if err != nil || strings.HasPrefix(text, ".") || strings.HasPrefix(text, "/") {
		return r, fault.Input("%q is not an image's reference, an OCI layout or a saved archive", secret.Address(text))
	}
	r.Image = image
	r.Host = strings.ToLower(image.Context().RegistryStr())
	r.Server = string(OCI) + image.Context().Name()
	return r, nil
}

// imagePin returns the digest of a reference that has one, and else its tag.
func imagePin(text string) string {
	last := text[strings.LastIndex(text, "/")+1:]
	if _, digest, ok := strings.Cut(last, "@"); ok {
		return digest
	}
	_, tag, _ := strings.Cut(last, ":")
	return tag
}

// isLocalImage reports whether path is plainly a layout or a saved archive.
// A file with a bare name is not: that name is a registry's.
func isLocalImage(path string) bool {
	if _, err := os.Stat(path + "/index.json"); err == nil {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && strings.ContainsAny(path, "./")
}
