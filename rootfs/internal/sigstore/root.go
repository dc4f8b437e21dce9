package sigstore

import (
	"bytes"
	"crypto"
	"crypto/x509"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

//go:embed trustroot/trusted_root.json
var publicRoot string

// PublicRoot returns the root of Sigstore's public instance, as it was when this binary was built.
var PublicRoot = sync.OnceValues(func() (*Root, error) { return ParseRoot([]byte(publicRoot)) })

// A Root lists the authorities and logs that are trusted, and for which times.
type Root struct {
	authorities, clocks   []authority
	logs, certificateLogs []log
}

// A period includes both its ends. One with no start holds no time.
type period struct{ Start, End time.Time }

func (p period) holds(t time.Time) bool {
	return !p.Start.IsZero() && !t.Before(p.Start) && (p.End.IsZero() || !t.After(p.End))
}

type log struct {
	id, checkpointID []byte
	key              crypto.PublicKey
	valid            period
}

// An authority issues certificates or timestamps, with the first of its chain.
type authority struct {
	chain []*x509.Certificate
	valid period
}

type (
	rawBytes struct{ RawBytes []byte }
	keyID    struct{ KeyID []byte }

	listedLog struct {
		LogID, CheckpointKeyID keyID
		PublicKey              struct {
			RawBytes []byte
			ValidFor period
		}
	}
	listedAuthority struct {
		CertChain struct{ Certificates []rawBytes }
		ValidFor  period
	}
)

// ParseRoot reads a trusted_root.json.
func ParseRoot(data []byte) (*Root, error) {
	var listed struct {
		MediaType                                    string
		Tlogs, CTLogs                                []listedLog
		CertificateAuthorities, TimestampAuthorities []listedAuthority
	}
	if err := json.Unmarshal(data, &listed); err != nil {
		return nil, fmt.Errorf("it is not a Sigstore trusted root: %w", err)
	}
	if !strings.HasPrefix(listed.MediaType, "application/vnd.dev.sigstore.trustedroot") {
		return nil, errors.New("its mediaType is not that of a Sigstore trusted root")
	}
	r := &Root{logs: parseLogs(listed.Tlogs), certificateLogs: parseLogs(listed.CTLogs)}
	var err error
	if r.authorities, err = parseAuthorities(listed.CertificateAuthorities); err != nil {
		return nil, err
	}
	if r.clocks, err = parseAuthorities(listed.TimestampAuthorities); err != nil {
		return nil, err
	}
	if len(r.authorities) == 0 || len(r.logs) == 0 || len(r.certificateLogs) == 0 {
		return nil, errors.New("it needs an entry in each of certificateAuthorities, tlogs and ctlogs")
	}
	return r, nil
}

// parseLogs leaves out a key of a kind that it does not know, so that a later root still serves for the others.
func parseLogs(listed []listedLog) []log {
	var logs []log
	for _, l := range listed {
		if key, err := x509.ParsePKIXPublicKey(l.PublicKey.RawBytes); err == nil {
			checkpointID := l.CheckpointKeyID.KeyID
			if len(checkpointID) == 0 {
				checkpointID = l.LogID.KeyID
			}
			logs = append(logs, log{l.LogID.KeyID, checkpointID, key, l.PublicKey.ValidFor})
		}
	}
	return logs
}

func parseAuthorities(listed []listedAuthority) ([]authority, error) {
	var authorities []authority
	for _, l := range listed {
		a := authority{valid: l.ValidFor}
		for _, raw := range l.CertChain.Certificates {
			certificate, err := x509.ParseCertificate(raw.RawBytes)
			if err != nil {
				return nil, fmt.Errorf("read an authority's certificate: %w", err)
			}
			a.chain = append(a.chain, certificate)
		}
		if len(a.chain) == 0 {
			return nil, errors.New("an authority has no certificate")
		}
		authorities = append(authorities, a)
	}
	return authorities, nil
}

func findLog(logs []log, id []byte) (log, bool) {
	for _, l := range logs {
		if bytes.Equal(l.id, id) {
			return l, true
		}
	}
	return log{}, false
}

// chainOf returns the path from a certificate to the authority's root, as of a time.
func (a authority) chainOf(c *x509.Certificate, at time.Time, usage x509.ExtKeyUsage) ([]*x509.Certificate, error) {
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: at, KeyUsages: []x509.ExtKeyUsage{usage}}
	last := len(a.chain) - 1
	options.Roots.AddCert(a.chain[last])
	for _, intermediate := range a.chain[:last] {
		options.Intermediates.AddCert(intermediate)
	}
	chains, err := c.Verify(options)
	if err != nil {
		return nil, err
	}
	return chains[0], nil
}
