package sigstore_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protorekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"

	"proofcell/rootfs/internal/sigstore"
	"proofcell/rootfs/internal/sigstore/sigstoretest"
)

const testdata = "../../testdata/attestations/"

func read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func bundleOf(t testing.TB, data []byte) *protobundle.Bundle {
	t.Helper()
	b := new(protobundle.Bundle)
	if err := sigstore.Decode(data, b); err != nil {
		t.Fatal(err)
	}
	return b
}

func rootOf(t testing.TB, data []byte) *sigstore.Root {
	t.Helper()
	root, err := sigstore.ParseRoot(data)
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// samples returns a real bundle from each version of Rekor, with its trusted root.
func samples(t testing.TB) map[string]struct{ bundle, root []byte } {
	return map[string]struct{ bundle, root []byte }{
		"v1": {read(t, testdata+"sigstore-2.0.0.bundle.json"), read(t, "trustroot/trusted_root.json")},
		"v2": {read(t, testdata+"rekor2.bundle.json"), read(t, testdata+"rekor2.trusted_root.json")},
	}
}

func refuses(t *testing.T, root *sigstore.Root, b *protobundle.Bundle, want string, invalid bool) {
	t.Helper()
	if signer, err := root.Verify(b); signer != nil || err == nil || !strings.Contains(err.Error(), want) || sigstore.IsInvalid(err) != invalid {
		t.Errorf("got %v and %#v, want %q (invalid: %v)", signer, err, want, invalid)
	}
}

func TestRealBundles(t *testing.T) {
	for name, want := range map[string]string{"v1": "2023-08-18T16:05:35Z", "v2": "2026-05-13T19:23:33Z"} {
		s := samples(t)[name]
		signer, err := rootOf(t, s.root).Verify(bundleOf(t, s.bundle))
		if err != nil || signer.Signed.Format(time.RFC3339) != want || signer.Issuer != sigstore.GitHubIssuer {
			t.Errorf("%s: got %+v, %v", name, signer, err)
		}
	}
}

func certificate(b *protobundle.Bundle) *protocommon.X509Certificate {
	if chain := b.VerificationMaterial.GetX509CertificateChain(); chain != nil {
		return chain.Certificates[0]
	}
	return b.VerificationMaterial.GetCertificate()
}

func flip(data []byte) { data[len(data)-1] ^= 1 }

func TestEachPartTampered(t *testing.T) {
	type bundle = *protobundle.Bundle
	entry := func(b bundle) *protorekor.TransparencyLogEntry { return b.VerificationMaterial.TlogEntries[0] }
	checkpoint := func(b bundle, edit func(string) string) {
		c := entry(b).InclusionProof.Checkpoint
		c.Envelope = edit(c.Envelope)
	}
	stamp := func(b bundle) []byte {
		return b.VerificationMaterial.TimestampVerificationData.Rfc3161Timestamps[0].SignedTimestamp
	}
	resigned := func(b bundle) { // by another key, with a certificate for it
		in := sigstoretest.New()
		in.Issued = time.Unix(entry(b).IntegratedTime, 0)
		other := bundleOf(t, sigstoretest.JSON(in.Bundle(sigstoretest.Workflow(), b.GetDsseEnvelope().Payload)))
		b.Content = other.Content
		certificate(b).RawBytes = certificate(other).RawBytes
	}
	for _, c := range []struct {
		only, part string
		tamper     func(bundle)
		want       string
		invalid    bool
	}{
		{"", "payload", func(b bundle) { flip(b.GetDsseEnvelope().Payload) }, "its signature is wrong", true},
		{"", "payload type", func(b bundle) { b.GetDsseEnvelope().PayloadType += "x" }, "its signature is wrong", true},
		{"", "signature", func(b bundle) { flip(b.GetDsseEnvelope().Signatures[0].Sig) }, "its signature is wrong", true},
		{"", "no signature", func(b bundle) { b.GetDsseEnvelope().Signatures = nil }, "0 signatures", true},
		{"", "two signatures", func(b bundle) { b.GetDsseEnvelope().Signatures = slices.Repeat(b.GetDsseEnvelope().Signatures, 2) }, "2 signatures", true},
		{"v1", "signer", resigned, "log signature does not match", true},
		{"v2", "signer", resigned, "about another signature", true},
		{"v1", "certificate", func(b bundle) { flip(certificate(b).RawBytes) }, "log certificate does not match", true},
		{"v2", "certificate", func(b bundle) { flip(certificate(b).RawBytes) }, "verifying inclusion", true},
		{"", "certificate's form", func(b bundle) { certificate(b).RawBytes[0]++ }, "certificate is malformed", true},
		{"", "media type", func(b bundle) { b.MediaType += "9" }, "unknown type", false},
		{"", "no entry", func(b bundle) { b.VerificationMaterial.TlogEntries = nil }, "no transparency log entry", true},
		{"", "many entries", func(b bundle) {
			b.VerificationMaterial.TlogEntries = slices.Repeat(b.VerificationMaterial.TlogEntries, 9)
		}, "more than 8", false},
		{"", "log id", func(b bundle) { flip(entry(b).LogId.KeyId) }, "does not list its transparency log", false},
		{"", "body's form", func(b bundle) { flip(entry(b).CanonicalizedBody) }, "entry is malformed", true},
		{"", "proof", func(b bundle) { flip(entry(b).InclusionProof.Hashes[1]) }, "inclusion in the log is wrong", true},
		{"", "short hash", func(b bundle) { entry(b).InclusionProof.Hashes[0] = nil }, "inclusion in the log is wrong", true},
		{"", "proof's index", func(b bundle) { entry(b).InclusionProof.LogIndex-- }, "inclusion in the log is wrong", true},
		{"", "tree size", func(b bundle) { entry(b).InclusionProof.TreeSize++ }, "another tree", true},
		{"", "root hash", func(b bundle) { flip(entry(b).InclusionProof.RootHash) }, "another tree", true},
		{"", "checkpoint", func(b bundle) { checkpoint(b, func(s string) string { return "x" + s }) }, "on checkpoint", true},
		{"", "no proof", func(b bundle) { b.MediaType, entry(b).InclusionProof = sigstore.MediaType, nil }, "no proof of inclusion", true},
		{"v1", "logged payload", func(b bundle) {
			entry(b).CanonicalizedBody = bytes.Replace(entry(b).CanonicalizedBody, []byte("0742a6"), []byte("000000"), 1)
		}, "signature on its entry", true},
		{"v1", "body", func(b bundle) { entry(b).CanonicalizedBody = append(entry(b).CanonicalizedBody, ' ') }, "signature on its entry", true},
		{"v1", "time", func(b bundle) { entry(b).IntegratedTime++ }, "signature on its entry", true},
		{"v1", "index", func(b bundle) { entry(b).LogIndex++ }, "signature on its entry", true},
		{"v1", "promise", func(b bundle) { flip(entry(b).InclusionPromise.SignedEntryTimestamp) }, "signature on its entry", true},
		{"v1", "no promise", func(b bundle) { entry(b).InclusionPromise.SignedEntryTimestamp = nil }, "promises missing", false},
		{"v2", "logged payload", func(b bundle) {
			entry(b).CanonicalizedBody = bytes.Replace(entry(b).CanonicalizedBody, []byte("V/ITXF"), []byte("AAAAAA"), 1)
		}, "inclusion in the log is wrong", true},
		{"v2", "body", func(b bundle) { entry(b).CanonicalizedBody = append(entry(b).CanonicalizedBody, ' ') }, "inclusion in the log is wrong", true},
		{"v2", "only witnesses", func(b bundle) {
			checkpoint(b, func(s string) string { return strings.Replace(s, " 09OnDH", " AAAAAA", 1) })
		}, "on checkpoint", true},
		{"v2", "no timestamp", func(b bundle) { b.VerificationMaterial.TimestampVerificationData.Rfc3161Timestamps = nil }, "says when it was signed", false},
		{"v2", "stamped time", func(b bundle) { stamp(b)[bytes.Index(stamp(b), []byte("20260513"))+3]-- }, "timestamp was changed", true},
		{"v2", "stamp's signature", func(b bundle) { flip(stamp(b)) }, "signed its timestamp", false},
		{"v2", "stamp's form", func(b bundle) { stamp(b)[0]++ }, "timestamp cannot be read", false},
	} {
		for name, s := range samples(t) {
			if c.only == "" || c.only == name {
				t.Run(name+" "+c.part, func(t *testing.T) {
					b := bundleOf(t, s.bundle)
					c.tamper(b)
					refuses(t, rootOf(t, s.root), b, c.want, c.invalid)
				})
			}
		}
	}
}

func TestEachPartOfTheRootCounts(t *testing.T) {
	var other map[string]json.RawMessage
	if err := json.Unmarshal(sigstoretest.New().Root(), &other); err != nil {
		t.Fatal(err)
	}
	other["timestampAuthorities"] = other["certificateAuthorities"]
	s := samples(t)["v2"]
	for part, want := range map[string]string{
		"tlogs": "its transparency log", "ctlogs": "the log that holds its certificate",
		"certificateAuthorities": "issued its certificate", "timestampAuthorities": "signed its timestamp",
	} {
		var root map[string]json.RawMessage
		if err := json.Unmarshal(s.root, &root); err != nil {
			t.Fatal(err)
		}
		notYetValid := bytes.ReplaceAll(root[part], []byte(`"start": "20`), []byte(`"start": "21`))
		for _, root[part] = range []json.RawMessage{other[part], notYetValid} {
			refuses(t, rootOf(t, sigstoretest.JSON(root)), bundleOf(t, s.bundle), want, false)
		}
	}
}

// No real log would take these, so an instance of our own makes them.
func TestCertificateAtTheTimeOfSigning(t *testing.T) {
	in, who := sigstoretest.New(), sigstoretest.Workflow()
	root := rootOf(t, in.Root())
	signed := func() *protobundle.Bundle { return bundleOf(t, sigstoretest.JSON(in.Bundle(who, []byte("{}")))) }
	if got, err := root.Verify(signed()); err != nil || *got != who {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, shift := range []time.Duration{time.Second, -11 * time.Minute} {
		in.Issued = who.Signed.Add(shift)
		refuses(t, root, signed(), "outside the time", true)
	}
	in.Issued, in.ForgeSCT = who.Signed, true
	refuses(t, root, signed(), "certificate log's signature", true)
}

func FuzzVerify(f *testing.F) {
	s := samples(f)["v2"]
	root, seed := rootOf(f, s.root), bundleOf(f, s.bundle)
	want, err := root.Verify(seed)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed.VerificationMaterial.TimestampVerificationData.Rfc3161Timestamps[0].SignedTimestamp, seed.VerificationMaterial.TlogEntries[0].InclusionProof.Checkpoint.Envelope)
	f.Fuzz(func(t *testing.T, stamp []byte, checkpoint string) {
		b := bundleOf(t, s.bundle)
		b.VerificationMaterial.TimestampVerificationData.Rfc3161Timestamps[0].SignedTimestamp, b.VerificationMaterial.TlogEntries[0].InclusionProof.Checkpoint.Envelope = stamp, checkpoint
		if got, err := root.Verify(b); err == nil && *got != *want {
			t.Errorf("got %+v", got)
		}
	})
}

func TestBundlesOfOtherVersions(t *testing.T) {
	s := samples(t)["v1"]
	root := rootOf(t, s.root)
	early := bundleOf(t, s.bundle)
	early.VerificationMaterial.TlogEntries[0].InclusionProof.Checkpoint = nil
	if _, err := root.Verify(early); err != nil {
		t.Errorf("with a proof that has no checkpoint: %v", err)
	}
	withNewField := bytes.Replace(s.bundle, []byte("{"), []byte(`{"later": 1,`), 1)
	if _, err := root.Verify(bundleOf(t, withNewField)); err != nil {
		t.Errorf("with an unknown field: %v", err)
	}
	later := bundleOf(t, s.bundle)
	later.VerificationMaterial.TlogEntries[0].CanonicalizedBody = []byte(`{"kind": "later", "apiVersion": "1.0.0"}`)
	refuses(t, root, later, "cannot be read", false)
}
