package plugin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"proofcell/internal/fault"
	"proofcell/internal/inert"
	"proofcell/internal/textfile"
	"proofcell/rootfs/internal/provenance"
	"proofcell/rootfs/internal/registry"
	"proofcell/rootfs/internal/sigstore"
)

const (
	// trustedRootVariable names a trusted_root.json to use in place of Sigstore's public one.
	trustedRootVariable = "PROOFCELL_TRUSTED_ROOT"

	maxAttestations  = 4 << 20
	attestationsWait = 20 * time.Second
)

// A Signer is who signed a package's provenance, as its certificate says. The names in it are hostile text.
type Signer = sigstore.Signer

// Provenance is what came of checking a package's upstream provenance.
type Provenance struct {
	// State is "verified", "unverified", "absent" if the registry lists none, and
	// "" for a target that is no registry's package.
	State string
	// Signer is set if it is verified, or if Attested is.
	Signer *Signer
	// TrustedRoot is the digest of the user's own root, if it was checked against one.
	TrustedRoot string

	// Reason says why it is unverified, in one inert line.
	Reason string
	// Invalid says that a check was made and failed, rather than that none could be made.
	Invalid bool
	// Attested and Downloaded are the two hashes, if a valid attestation gives the
	// package's name to other bytes.
	Attested, Downloaded string
}

// An AttestationSource is a registry's attestations of one download.
type AttestationSource struct {
	Label, Accept string
	Connect       func() (*registry.Client, error)
	Verify        func(root *sigstore.Root, document []byte) (*Signer, error)
}

// CheckProvenance verifies the attestations of a download, if its registry lists any.
// What the registry does wrong is in the result, and is no error.
func (env Env) CheckProvenance(ctx context.Context, o registry.Origin, s AttestationSource) (Provenance, error) {
	switch {
	case env.DigestOnly:
		return Provenance{}, nil
	case !o.Attested:
		return Provenance{State: "absent"}, nil
	}
	root, rootDigest, err := trustedRoot()
	if err != nil {
		return Provenance{}, err
	}
	document, err := env.attestations(ctx, o, s, root)
	if ctx.Err() != nil {
		return Provenance{}, ctx.Err()
	}
	p := Provenance{State: "verified", TrustedRoot: rootDigest}
	if failure, ok := errors.AsType[unattested](err); ok {
		err = failure.error
	} else if err != nil {
		return Provenance{}, err
	} else if p.Signer, err = s.Verify(root, document); err == nil {
		return p, nil
	}
	p.State, p.Reason, p.Invalid = "unverified", inert.Line(inert.Clip(err.Error(), 500)), sigstore.IsInvalid(err)
	if wrong, ok := errors.AsType[*provenance.WrongHash](err); ok {
		p.Invalid, p.Signer, p.Attested, p.Downloaded = true, wrong.Signer, wrong.Attested, wrong.Downloaded
	}
	return p, nil
}

// unattested is a failure of the registry or of its answer, and not of the host.
type unattested struct{ error }

// attestations returns the registry's document. Only one whose signature holds is
// cached: any other answer may be better the next time.
func (env Env) attestations(ctx context.Context, o registry.Origin, s AttestationSource, root *sigstore.Root) ([]byte, error) {
	const name = "attestations.json"
	dir, err := env.Store.Entry(ctx, "provenance", s.Label, []string{s.Label, o.Digest, o.AttestationURL}, func(dir string) error {
		env.Log.Progress("checking the provenance of %s", s.Label)
		document, err := s.fetch(ctx, o.AttestationURL)
		if err != nil {
			return unattested{fmt.Errorf("it could not be fetched: %w", err)}
		}
		if _, err := s.Verify(root, document); err != nil && !errors.As(err, new(*provenance.WrongHash)) {
			return unattested{err}
		}
		return os.WriteFile(filepath.Join(dir, name), document, 0o600)
	})
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, name))
}

func (s AttestationSource) fetch(ctx context.Context, address string) ([]byte, error) {
	u, err := url.Parse(address)
	if err != nil || address == "" {
		return nil, errors.New("the registry lists no plain path for it")
	}
	client, err := s.Connect()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, attestationsWait)
	defer cancel()
	return client.Read(ctx, u, s.Accept, maxAttestations)
}

// OnRegistry returns the address that has the path of listed and lies under base,
// or "" if that path is not a plain one. No listing chooses the host.
func OnRegistry(base *url.URL, listed string) string {
	u, err := url.Parse(listed)
	if err != nil || !path.IsAbs(u.Path) || path.Clean(u.Path) != strings.TrimSuffix(u.Path, "/") || strings.ContainsAny(u.Path, `\;%`) {
		return ""
	}
	return base.String() + strings.TrimPrefix(strings.TrimPrefix(u.EscapedPath(), base.EscapedPath()), "/")
}

// trustedRoot returns the root to verify against, and its digest if it is the user's.
func trustedRoot() (*sigstore.Root, string, error) {
	name := os.Getenv(trustedRootVariable)
	if name == "" {
		root, err := sigstore.PublicRoot()
		return root, "", err
	}
	data, err := textfile.Read(name, maxAttestations)
	if err != nil {
		return nil, "", fault.Input("%s: %w", trustedRootVariable, err)
	}
	root, err := sigstore.ParseRoot(data)
	if err != nil {
		return nil, "", fault.Input("%s: read %q: %w", trustedRootVariable, name, err)
	}
	return root, fmt.Sprintf("sha256:%x", sha256.Sum256(data)), nil
}
