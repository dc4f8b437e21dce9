// Package sigstoretest is a private Sigstore instance, for tests that must sign packages of their own.
package sigstoretest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"proofcell/rootfs/internal/sigstore"
)

// Object is a JSON object.
type Object = map[string]any

// An Instance is a certificate authority, and one key for both of its logs.
type Instance struct {
	// Issued is when it issues certificates, which last ten minutes.
	Issued time.Time
	// ForgeSCT makes it put a wrong signature in the proof that a certificate was logged.
	ForgeSCT bool

	key, logKey *ecdsa.PrivateKey
	authority   *x509.Certificate
}

// Workflow returns a signer in GitHub Actions.
func Workflow() sigstore.Signer {
	const repository = "https://github.com/example/server"
	const workflow = repository + "/.github/workflows/release.yml@refs/tags/v1"
	return sigstore.Signer{
		Issuer: sigstore.GitHubIssuer, Identity: workflow, Repository: repository, Commit: strings.Repeat("c0", 20),
		Ref: "refs/tags/v1", Workflow: workflow, Run: repository + "/actions/runs/1", Signed: time.Date(2025, 1, 2, 3, 4, 5, 0, time.UTC),
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func hash(data []byte) []byte {
	sum := sha256.Sum256(data)
	return sum[:]
}

func sign(key *ecdsa.PrivateKey, message []byte) []byte {
	return must(ecdsa.SignASN1(rand.Reader, key, hash(message)))
}

// JSON encodes a value.
func JSON(value any) []byte { return must(json.Marshal(value)) }

// New returns an instance with keys of its own.
func New() *Instance {
	in := &Instance{Issued: Workflow().Signed, key: newKey(), logKey: newKey()}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, NotBefore: in.Issued.AddDate(-1, 0, 0), NotAfter: in.Issued.AddDate(1, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	in.authority = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, in.key.Public(), in.key))))
	return in
}

func (in *Instance) logPublicKey() []byte { return must(x509.MarshalPKIXPublicKey(in.logKey.Public())) }

// Root returns its trusted_root.json.
func (in *Instance) Root() []byte {
	valid := Object{"start": in.authority.NotBefore}
	logs := []Object{{
		"logId": Object{"keyId": hash(in.logPublicKey())}, "hashAlgorithm": "SHA2_256",
		"publicKey": Object{"rawBytes": in.logPublicKey(), "keyDetails": "PKIX_ECDSA_P256_SHA_256", "validFor": valid},
	}}
	return JSON(Object{
		"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1", "tlogs": logs, "ctlogs": logs,
		"certificateAuthorities": []Object{{"certChain": Object{"certificates": []Object{{"rawBytes": in.authority.Raw}}}, "validFor": valid}},
	})
}

func (in *Instance) certify(key *ecdsa.PrivateKey, s sigstore.Signer) []byte {
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotBefore: in.Issued, NotAfter: in.Issued.Add(10 * time.Minute),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
	}
	if strings.HasPrefix(s.Identity, "https:") {
		template.URIs = []*url.URL{must(url.Parse(s.Identity))}
	} else {
		template.EmailAddresses = []string{s.Identity}
	}
	for n, text := range map[int]string{8: s.Issuer, 12: s.Repository, 13: s.Commit, 14: s.Ref, 18: s.Workflow, 21: s.Run} {
		if text != "" {
			template.ExtraExtensions = append(template.ExtraExtensions,
				pkix.Extension{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 1, n}, Value: must(asn1.MarshalWithParams(text, "utf8"))})
		}
	}
	issue := func() []byte {
		return must(x509.CreateCertificate(rand.Reader, template, in.authority, key.Public(), in.key))
	}
	counted := func(data []byte) []byte {
		return append(binary.BigEndian.AppendUint16(nil, uint16(len(data))), data...)
	}
	at, none := binary.BigEndian.AppendUint64(nil, uint64(in.Issued.UnixMilli())), []byte{0, 0}
	logged := slices.Concat(none, at, []byte{0, 1}, hash(in.authority.RawSubjectPublicKeyInfo),
		[]byte{0}, counted(must(x509.ParseCertificate(issue())).RawTBSCertificate), none)
	if in.ForgeSCT {
		logged[len(logged)/2]++
	}
	sct := slices.Concat([]byte{0}, hash(in.logPublicKey()), at, none, []byte{4, 3}, counted(sign(in.logKey, logged)))
	template.ExtraExtensions = append(template.ExtraExtensions,
		pkix.Extension{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 11129, 2, 4, 2}, Value: must(asn1.Marshal(counted(counted(sct))))})
	return issue()
}

// entry returns the log's record of a signature, as the only one in its tree.
func (in *Instance) entry(payload, signature, certificate []byte, at time.Time) Object {
	body := JSON(Object{"kind": "dsse", "apiVersion": "0.0.1", "spec": Object{
		"envelopeHash": Object{"algorithm": "sha256", "value": fmt.Sprintf("%x", hash(nil))}, // which no client can check
		"payloadHash":  Object{"algorithm": "sha256", "value": fmt.Sprintf("%x", hash(payload))},
		"signatures":   []Object{{"signature": signature, "verifier": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})}},
	}})
	id, root, encode := hash(in.logPublicKey()), hash(append([]byte{0}, body...)), base64.StdEncoding.EncodeToString
	tree := "log.test - 1\n1\n" + encode(root) + "\n"
	promise := JSON(Object{"body": body, "integratedTime": at.Unix(), "logID": fmt.Sprintf("%x", id), "logIndex": 0})
	return Object{
		"logId": Object{"keyId": id}, "integratedTime": fmt.Sprint(at.Unix()), "canonicalizedBody": body,
		"kindVersion":      Object{"kind": "dsse", "version": "0.0.1"},
		"inclusionPromise": Object{"signedEntryTimestamp": sign(in.logKey, promise)},
		"inclusionProof": Object{"treeSize": "1", "rootHash": root, "checkpoint": Object{
			"envelope": tree + "\n— log.test " + encode(slices.Concat(id[:4], sign(in.logKey, []byte(tree)))) + "\n",
		}},
	}
}

const payloadType = "application/vnd.in-toto+json"

func (in *Instance) attest(s sigstore.Signer, statement []byte) (signature, certificate []byte, entries []Object) {
	key := newKey()
	signature, certificate = sign(key, dsse.PAE(payloadType, statement)), in.certify(key, s)
	return signature, certificate, []Object{in.entry(statement, signature, certificate, s.Signed)}
}

// Statement returns SLSA provenance about one subject.
func Statement(name, algorithm, digest string, predicate Object) []byte {
	return JSON(Object{
		"_type": "https://in-toto.io/Statement/v1", "subject": []Object{{"name": name, "digest": Object{algorithm: digest}}},
		"predicateType": "https://slsa.dev/provenance/v1", "predicate": predicate,
	})
}

// Bundle signs a statement as s.
func (in *Instance) Bundle(s sigstore.Signer, statement []byte) Object {
	signature, certificate, entries := in.attest(s, statement)
	return Object{
		"mediaType":            sigstore.MediaType,
		"verificationMaterial": Object{"certificate": Object{"rawBytes": certificate}, "tlogEntries": entries},
		"dsseEnvelope":         Object{"payload": statement, "payloadType": payloadType, "signatures": []Object{{"sig": signature}}},
	}
}

// Attestation signs a statement as s, in PEP 740's form.
func (in *Instance) Attestation(s sigstore.Signer, statement []byte) Object {
	signature, certificate, entries := in.attest(s, statement)
	return Object{
		"version": 1, "envelope": Object{"statement": statement, "signature": signature},
		"verification_material": Object{"certificate": certificate, "transparency_entries": entries},
	}
}

// NPM returns a registry's answer that holds bundles.
func NPM(bundles ...any) []byte {
	var attestations []Object
	for _, b := range bundles {
		attestations = append(attestations, Object{"bundle": b})
	}
	return JSON(Object{"attestations": attestations})
}

// PyPI returns an index's answer that holds one publisher's attestations.
func PyPI(publisher Object, attestations ...any) []byte {
	return JSON(Object{"version": 1, "attestation_bundles": []Object{{"publisher": publisher, "attestations": attestations}}})
}
