package secret

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

func redactorOf(t testing.TB, pairs ...string) *Redactor {
	return Split(Parts{Variables: variables(t, pairs...)}).Redactor()
}

func TestRedactorTakesOutTheParts(t *testing.T) {
	const pem = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\nhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----"
	for _, tt := range []struct{ value, said, want string }{
		{"postgres://app:pw@db.example/app", "login as app with pw at db.example", "login as app with § at db.example"},
		{"postgres://app:p%40ss-word@db.example/app", "bad p@ss-word", "bad §"},
		{"HTTPS://app:a b^c@DB.example:443", "https://app:a%20b%5Ec@db.example/", "https://app:§@db.example/"},
		{"https://hooks.example/T0/B7x9", "POST /T0/B7x9", "POST /T0/§"},
		{"Bearer ab1", "the token ab1 has expired", "the token § has expired"},
		{`{"user":"alice","password":"x7","more":{"note":"sesame"}}`, "{ user: 'alice', password: 'x7', note: 'sesame' }", "{ user: '§', password: '§', note: '§' }"},
		{pem, "at hkiG9w0BAQEFAASC: no -----END PRIVATE KEY-----", "at §: no -----END PRIVATE KEY-----"},
		{strings.ReplaceAll(pem, "\n", `\n`), "MIIEvQIBADANBgkq\n", "§\n"},
		{"Server=db.example;Password=a1;Database=shop", "wrong: a1", "wrong: §"},
		{"abc12", "key=abc12, keyabc12", "key=§, key§"},
		{"4711", `"pin\n4711" 147110`, `"pin\n§" 147110`},
		{"abc", "\x1b[32mabc abcd", "\x1b[32m§ abcd"},
		{"pässwört", `"p\u00e4ssw\u00f6rt"`, `"§"`},
		{"sk_live_k7q2mx9vb4nz", "sk_live_k7q***b4nz", "sk_live_§***§"},
		{"k7q2mx9vb4nz", "a k7q2… and q2mx9v, K7Q2MX9VB4NZ.example", "a §… and §, §.example"},
		{"correct horse battery staple", "rrect horse batt, correct+horse+battery+staple", "§, §"},
		{"app-{secret}-k7q2mx", "app k7q2mx", "app §"},
	} {
		got := redactorOf(t, "V="+tt.value).Text(tt.said)
		if got = strings.ReplaceAll(got, "[value of V]", "§"); got != tt.want {
			t.Errorf("with %q, %q becomes %q, want %q", tt.value, tt.said, got, tt.want)
		}
	}
}

func TestRedactorDecodes(t *testing.T) {
	const key = `Tok/en+"0123456789`
	r := redactorOf(t, "TOKEN="+key)
	b64 := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	quoted, _ := json.Marshal(key)
	for _, form := range []string{
		key, url.QueryEscape(key), url.QueryEscape(url.QueryEscape(key)), string(quoted[1 : len(quoted)-1]),
		hex.EncodeToString([]byte(key)), b64("u:" + key), b64(b64(key)), b64(compress(gzip.NewWriter, key)),
	} {
		if got := r.Text("a " + strings.TrimRight(form, "=") + " b"); got != "a [value of TOKEN] b" {
			t.Errorf("%s becomes %s", form, got)
		}
	}
}

func TestRedactorSparesOrdinaryText(t *testing.T) {
	r := redactorOf(t, "DIE=1", "MODE=notes", "PAGE=20", "DIR={dir}", "TITLE=The quarterly report",
		"PASSWORD=test", "DATABASE_URL=postgresql://app:hunter2@db.example/app", `CREDS={"private_key":"k7q2mx9v"}`)
	const text = "Ended with exit status 1: the notes of 20 tests… a report to postgresql://db.example:5432 in /app; no private_key"
	if got := r.Text(text); got != text {
		t.Errorf("got %s", got)
	}
}

func TestFields(t *testing.T) {
	type kind string
	type record struct {
		Text   string
		Ours   string `secret:"none"`
		Kind   kind
		List   []string
		ByName map[string]string
		Raw    json.RawMessage
		Next   *record
	}
	const key = "471147"
	shared := []string{key}
	r := record{key, key, key, shared, map[string]string{key: key}, json.RawMessage(`{"471147":[471147,null]}`), &record{Text: key}}
	redactorOf(t, "K="+key).Fields(&r)
	data, err := json.Marshal(r)
	got := strings.ReplaceAll(string(data), "[value of K]", "§")
	const want = `{"Text":"§","Ours":"471147","Kind":"471147","List":["§"],"ByName":{"§":"§"},"Raw":{"§":["§",null]},"Next":{"Text":"§",`
	if err != nil || !strings.HasPrefix(got, want) || shared[0] != key {
		t.Errorf("got %s, %v and %q", got, err, shared)
	}
}

func TestCopyJoinsASecretThatComesInTwoReads(t *testing.T) {
	var out strings.Builder
	err := redactorOf(t, "K=hunter2").Copy(&out, iotest.OneByteReader(strings.NewReader("a hunter2\nb hunter2")))
	if err != nil || out.String() != "a [value of K]\nb [value of K]" {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestErrorKeepsItsKind(t *testing.T) {
	err := redactorOf(t, "K=hunter2").Error(&fs.PathError{Op: "open", Path: "hunter2", Err: fs.ErrNotExist})
	if !errors.Is(err, fs.ErrNotExist) || err.Error() != "open [value of K]: file does not exist" {
		t.Errorf("got %v", err)
	}
}

func FuzzRedactor(f *testing.F) {
	f.Add("é%41", `\u00`, `{"a":["b://c:d@e"]}`)
	f.Add("…", "&amp;\x1b[", "-----BEGIN A-----\n")
	f.Fuzz(func(t *testing.T, before, after, other string) {
		const key = "qZx7Lm2Rv9TbW4nK"
		l := Split(Parts{Args: []string{other}, Variables: []Variable{{"KEY", Of(key)}, {"OTHER", Of(other)}}})
		text := before + key + after
		got := l.Redactor().Text(text)
		if strings.Contains(got, key[3:9]) || utf8.ValidString(text) && !utf8.ValidString(got) {
			t.Errorf("%q becomes %q", text, got)
		}
	})
}
