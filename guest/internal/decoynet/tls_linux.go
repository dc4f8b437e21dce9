package decoynet

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"net/netip"
	"sync"

	"proofcell/guest/wire"
)

// An issuer makes a certificate for whatever name a client asks for.
type issuer struct {
	authority *x509.Certificate
	signer    crypto.PrivateKey
	leafKey   func() (*ecdsa.PrivateKey, error)

	mu     sync.Mutex
	issued map[subject]*tls.Certificate
}

type subject struct {
	name string
	addr netip.Addr
}

func newIssuer(a wire.Authority) (*issuer, error) {
	authority, err := x509.ParseCertificate(a.Certificate)
	if err != nil {
		return nil, fmt.Errorf("read the authority: %w", err)
	}
	signer, err := x509.ParsePKCS8PrivateKey(a.Key)
	if err != nil {
		return nil, fmt.Errorf("read the authority's key: %w", err)
	}
	leafKey := sync.OnceValues(func() (*ecdsa.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) })
	return &issuer{authority: authority, signer: signer, leafKey: leafKey}, nil
}

func (i *issuer) config(addr netip.Addr) *tls.Config {
	return &tls.Config{
		NextProtos:             []string{"http/1.1"},
		SessionTicketsDisabled: true,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return i.issue(hello.ServerName, addr)
		},
	}
}

// issue returns the same certificate for a name that it has recently been asked for.
func (i *issuer) issue(name string, addr netip.Addr) (*tls.Certificate, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if known := i.issued[subject{name, addr}]; known != nil {
		return known, nil
	}
	certificate, err := i.sign(name, addr)
	if err != nil {
		return nil, err
	}
	if i.issued == nil || len(i.issued) >= maxDecoys {
		i.issued = map[subject]*tls.Certificate{}
	}
	i.issued[subject{name, addr}] = certificate
	return certificate, nil
}

func (i *issuer) sign(name string, addr netip.Addr) (*tls.Certificate, error) {
	key, err := i.leafKey()
	if err != nil {
		return nil, err
	}
	leaf := &x509.Certificate{
		Subject:     pkix.Name{CommonName: addr.String()},
		NotBefore:   i.authority.NotBefore,
		NotAfter:    i.authority.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IPAddresses: []net.IP{addr.AsSlice()},
	}
	if name != "" {
		leaf.DNSNames = []string{name}
	}
	der, err := x509.CreateCertificate(rand.Reader, leaf, i.authority, key.Public(), i.signer)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
