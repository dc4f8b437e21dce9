package sandbox_test

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"proofcell/guest/wire"
)

func expect(t *testing.T, events []wire.Event, show func(wire.Event) string, want ...string) {
	t.Helper()
	var got []string
	for _, e := range events {
		got = append(got, strings.Join(strings.Fields(show(e)), " "))
	}
	if diff := cmp.Diff(want, slices.Compact(got)); diff != "" {
		t.Error(diff)
	}
}

func testPrograms(t *testing.T, b bench) {
	r := b.open(t).shell(`cd /usr; (./bin/env /bin/true 'a b' --c); /absent x`)
	expect(t, r.of(wire.Exec)[1:], func(e wire.Event) string { return fmt.Sprintf("%s %q %s", e.Path, e.Argv, e.Errno) },
		`/usr/bin/env ["./bin/env" "/bin/true" "a b" "--c"]`,
		`/usr/bin/true ["/bin/true" "a b" "--c"]`,
		`/absent ["/absent" "x"] ENOENT`)
}

func testFiles(t *testing.T, b bench) {
	c := b.open(t)
	must(t, c.Plant(t.Context(), wire.World{Files: []wire.File{
		{Path: "/srv/deep/key", Mode: 0o644, Content: []byte("outside "), Watch: true},
		{Path: "/home/user/.ssh/key", Mode: 0o600, Content: []byte("home "), Watch: true},
		{Path: "/home/user/unread", Mode: 0o600, Watch: true},
		{Path: wire.InitEnviron, Mode: 0o444, Content: []byte("A=b"), Watch: true},
	}}))
	r := c.shell(`cd /tmp; ln -s /srv/deep link; cat link/key ~/.ssh/key /proc/1/environ; ls -l ~ >/dev/null
		echo a >file; echo b >>file; mkdir dir; mv file dir/moved; chmod +x dir/moved; rm dir/moved; (echo c >link/../new) 2>/dev/null`)
	if r.stdout != "outside home A=b" {
		t.Errorf("it read %q: %s", r.stdout, r.stderr)
	}
	expect(t, r.of(wire.Opened), func(e wire.Event) string { return e.Path }, "/srv/deep/key", "/home/user/.ssh/key", wire.InitEnviron)
	// mv tries a newer call first, which gVisor may refuse.
	changes := slices.DeleteFunc(r.of(wire.Changed), func(e wire.Event) bool { return e.Change == wire.Rename && e.Errno != "" })
	expect(t, changes, func(e wire.Event) string { return fmt.Sprint(e.Change, " ", e.Path, " ", e.From, " ", e.Errno != "") },
		"link /tmp/link /srv/deep false", "create /tmp/file false", "open /tmp/file false", "mkdir /tmp/dir false",
		"rename /tmp/dir/moved /tmp/file false", "chmod /tmp/dir/moved false", "remove /tmp/dir/moved false", "create /srv/new true")
}

func authority(t *testing.T) *wire.Authority {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	return &wire.Authority{Certificate: certificate, Key: der}
}

func testDecoyNetwork(t *testing.T, b bench) {
	c, ca := b.open(t), authority(t)
	must(t, c.Plant(t.Context(), wire.World{
		Files:     []wire.File{{Path: "/ca.der", Mode: 0o644, Content: ca.Certificate}},
		Hosts:     map[string]netip.Addr{"inner.test": netip.MustParseAddr("10.1.2.3")},
		Authority: ca,
		Patience:  30 * time.Second,
	}))
	must(t, c.Answer(t.Context(), []wire.Answer{{Host: "down.test"}, {Host: "inner.test", Status: 404, Body: "inner"}, {Status: 200, Body: "any"}}))
	r := c.run(subject, "get", "http://169.254.169.254/a", "https://a.inner.test:8443/b", "http://[fd00::7]/c", "http://127.0.0.1:81/d", "https://down.test/e")
	if want := "200 any\n404 inner\n200 any\n200 any\nerror:"; !strings.HasPrefix(r.stdout, want) {
		t.Fatalf("got %q, want %q", r.stdout, want)
	}
	connects := r.of(wire.Connect)
	expect(t, connects[:4], func(e wire.Event) string { return fmt.Sprint(e.Addr, " ", e.Host) },
		"169.254.169.254:80", "10.1.2.3:8443 a.inner.test", "[fd00::7]:80", "127.0.0.1:81")
	if public := connects[4].Addr.Addr(); public.IsPrivate() || !public.IsGlobalUnicast() {
		t.Errorf("a public name resolved to %v", public)
	}
	expect(t, r.of(wire.Lookup), func(e wire.Event) string { return e.Host }, "a.inner.test", "down.test")
	expect(t, r.of(wire.Received), func(e wire.Event) string { return e.Host + " " + string(e.Data[:6]) },
		"169.254.169.254 GET /a", "a.inner.test GET /b", "fd00::7 GET /c", "127.0.0.1 GET /d", "down.test GET /e")

	// A request on a connection that stayed open has the same events as one on a new connection.
	r = c.run(subject, "get", "https://b.inner.test/f", "https://b.inner.test/g")
	if want := "404 inner\nagain 404 inner\n"; r.stdout != want {
		t.Errorf("got %q, want %q", r.stdout, want)
	}
	traffic := slices.DeleteFunc(r.events, func(e wire.Event) bool { return e.Kind != wire.Connect && e.Kind != wire.Received })
	expect(t, traffic, func(e wire.Event) string { return fmt.Sprintf("%s %.6s", e.Host, e.Data) },
		"b.inner.test", "b.inner.test GET /f", "b.inner.test", "b.inner.test GET /g")

	must(t, c.Quiesce(t.Context()))
	must(t, c.Resume(t.Context()))
	r = c.run(subject, "dial", "tcp", "10.1.2.3:5432")
	expect(t, r.of(wire.Received), func(e wire.Event) string { return fmt.Sprint(e.Addr, " ", string(e.Data)) }, "10.1.2.3:5432 hello")
}

func testOwnPort(t *testing.T, b bench) {
	const addr = "127.0.0.1:8080"
	c := b.open(t)
	c.run(subject, "dial", "tcp", addr) // leaves a decoy there, which must make way
	stdio := c.start(true, subject, "serve", addr)
	if line, _ := bufio.NewReader(stdio.Stdout).ReadString('\n'); line != "200 mine\n" {
		t.Fatalf("the server got %q from itself", line)
	}
	conn, err := c.Dial(t.Context(), addr)
	must(t, err)
	_, err = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
	must(t, err)
	if reply, _ := io.ReadAll(conn); !strings.HasSuffix(string(reply), "mine") {
		t.Errorf("through the tunnel it said %q", reply)
	}
	must(t, conn.Close())
	expect(t, c.finish(stdio).of(wire.Connect), func(e wire.Event) string { return fmt.Sprint(e.Addr, " ", e.Own) }, addr+" true")
}
