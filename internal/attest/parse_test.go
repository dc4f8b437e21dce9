package attest

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"proofcell/internal/inert"
)

func asUTF16(t testing.TB, text string) string {
	data, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+text)))
	check(t, err)
	return string(data)
}

func TestCertificatesAsPeopleSaveThem(t *testing.T) {
	key, _ := newKey(t)
	issued := mustIssue(t, sample(), key)
	text := string(issued.Certificate)
	for name, saved := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16":       asUTF16(t, text),
		"fenced":       "```json\n" + text + "```\n",
		"tabs":         "\n" + strings.ReplaceAll(text, "  ", "\t") + "\n\n",
		"escaped":      strings.ReplaceAll(text, "/", `\/`),
		"no key id":    string(edited(t, issued.Certificate, func(e *dsse.Envelope) { e.Signatures[0].KeyID = "" })),
		"URL alphabet": string(edited(t, issued.Certificate, func(e *dsse.Envelope) {
			alphabet := strings.NewReplacer("+", "-", "/", "_")
			e.Payload, e.Signatures[0].Sig = alphabet.Replace(e.Payload), alphabet.Replace(e.Signatures[0].Sig)
		})),
	} {
		if a, err := verify([]byte(saved), trusting(key), today); err != nil || a.ID != issued.ID {
			t.Errorf("%s: %v", name, err)
		}
	}
}

type hostile struct {
	data   []byte
	cause  Cause
	detail string
}

// hostileCertificates returns damaged envelopes, and bad statements that key really signed.
func hostileCertificates(t testing.TB, key *PrivateKey) []hostile {
	issued := mustIssue(t, sample(), key)
	good := issued.Certificate
	edit := func(change func(*dsse.Envelope)) []byte { return edited(t, good, change) }
	signed := func(from, to string) []byte {
		e := forged(t, good, from, to)
		check(t, e.sign(key))
		return encoded(t, e)
	}
	return []hostile{
		{nil, Malformed, "empty"},
		{good[:len(good)/2], Malformed, "cut short"},
		{slices.Concat(good, good), Malformed, "after top-level value"},
		{[]byte("null"), Malformed, "no payload"},
		{[]byte("[1]"), Malformed, "a JSON array, and not an object"},
		{[]byte("\x7fELF\x02\x01\x01\x00 binary data"), Malformed, "not a text file"},
		{bytes.Repeat([]byte("["), 1000), Malformed, "nested"},
		{bytes.Replace(good, []byte("{"), []byte(`{"p\u0061yload": "e30=",`), 1), Malformed, "occurs twice"},
		{bytes.Replace(good, []byte("{"), []byte(`{"ſignatureS": [],`), 1), Malformed, "occurs twice"},
		{edit(func(e *dsse.Envelope) { e.PayloadType = "\x1b[2J" }), WrongType, "payload type"},
		{edit(func(e *dsse.Envelope) { e.Payload = "*" + e.Payload[1:] }), Malformed, "payload is damaged"},
		{edit(func(e *dsse.Envelope) { e.Payload = "e31=" }), Malformed, "payload is damaged"},
		{edit(func(e *dsse.Envelope) { e.Signatures = nil }), Malformed, "0 signatures"},
		{edit(func(e *dsse.Envelope) { e.Signatures = slices.Repeat(e.Signatures, maxSignatures+1) }), Malformed, "33 signatures"},
		{edit(func(e *dsse.Envelope) { e.Signatures[0].Sig = "*" }), Malformed, "signature 1 is damaged"},
		{edit(func(e *dsse.Envelope) { e.Signatures[0].Sig = "" }), Tampered, "was changed"},
		{issued.Provenance, WrongType, "an image's provenance"},
		{signed("Statement/v1", "Statement/v0.1"), WrongType, "statement type"},
		{signed(claimsType, "urn:other"), WrongType, "predicate type"},
		{signed(`"verdict":`, `"verdict":"fail","verdict":`), Malformed, "occurs twice"},
		{signed(`"verdict":"pass"`, `"verdict":"good"`), Malformed, "not a verdict"},
		{signed(`"expires"`, `"ends"`), Malformed, "expiry"},
		{signed(`"sha256":"`, `"sha256":"0`), Malformed, "subject"},
		{signed(`"subject":[`, `"subject":[{},`), Malformed, "subject"},
	}
}

func TestHostileCertificates(t *testing.T) {
	key, _ := newKey(t)
	cases := append(hostileCertificates(t, key),
		hostile{make([]byte, MaxSize+1), Malformed, "larger than"},
		hostile{edited(t, mustIssue(t, sample(), key).Certificate, func(e *dsse.Envelope) {
			e.Payload = base64.StdEncoding.EncodeToString(make([]byte, maxPayload+1))
		}), Malformed, "payload is larger"})
	for i, c := range cases {
		if a, err := verify(c.data, trusting(key), today); a != nil || causeOf(t, err) != c.cause || !strings.Contains(err.Error(), c.detail) {
			t.Errorf("case %d: got %v, want %s with %q", i, err, c.cause, c.detail)
		}
	}
}

func TestRevocationsAsPeopleSaveThem(t *testing.T) {
	key, _ := newKey(t)
	id, digest := mustIssue(t, sample(), key).ID, digestOf(nil)
	plain := "# withdrawn\n" + id + "  # replaced\n\n" + digest + "\n" + key.public.id
	for name, list := range map[string]string{
		"plain":        plain,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16":       asUTF16(t, plain),
		"upper case":   strings.ToUpper(plain),
		"bare hash":    strings.Replace(plain, digestPrefix, "", 1) + "=",
		"pasted":       `"` + id + "\",,\n\u00a0“" + digest + "”;\n\t" + key.public.id + "\u200b",
	} {
		if r := revoking(t, list); len(r.entries) != 3 || !r.Has(id) || !r.Has(digest) || !r.Has(key.public.id) {
			t.Errorf("%s: got %v", name, r.entries)
		}
	}
	for _, line := range []string{id[:len(id)-1], digest + "0", key.public.id[:40], "npm:notes@1.0.0", id + " replaced"} {
		if err := new(Revocations).Add([]byte("#\n" + line)); err == nil || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%q: got %v, want the line's number", line, err)
		}
	}
}

// FuzzVerify takes its input as an envelope, and also as a payload that a trusted key signed.
func FuzzVerify(f *testing.F) {
	key, _ := newKey(f)
	stranger, _ := newKey(f)
	good := mustIssue(f, sample(flaw()), key).Certificate
	f.Add(good)
	f.Add(mustParse(f, good).envelope.payload)
	for _, c := range hostileCertificates(f, key) {
		f.Add(c.data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		a, err := verify(data, trusting(stranger), today)
		if a != nil || causeOf(t, err) == "" || inert.Line(err.Error()) != err.Error() {
			t.Fatalf("a key that signed nothing gave %v, %q", a, err)
		}
		e := newEnvelope(data)
		check(t, e.sign(key))
		a, err = verify(encoded(t, e), trusting(key), today)
		if causeOf(t, err) == "" && (a.Verdict != "pass" || !a.Expires.After(today)) {
			t.Fatalf("verified %+v", a)
		}
		if a != nil {
			check(t, a.WriteText(io.Discard))
		}
	})
}
