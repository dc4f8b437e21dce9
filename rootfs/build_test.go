//go:build linux

package rootfs

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

func build(t *testing.T, b *Builder, ref string, options plugin.Options) (*Image, error) {
	t.Helper()
	target, err := ParseTarget(ref)
	buildtest.Must(t, err)
	image, err := b.Build(t.Context(), target, options)
	if err == nil {
		t.Cleanup(func() { buildtest.Must(t, image.Close()) })
	}
	return image, err
}

func TestFolder(t *testing.T) {
	const secret = "a secret of the host"
	outside := buildtest.Files{"secret": secret}.Folder(t)
	files := buildtest.Files{
		"run.sh": "echo 1", "link": "-> " + outside + "/secret", "ca.pem": "-----BEGIN CERTIFICATE-----",
		".git/config": secret, ".env.local": secret, "sub/.npmrc": secret, "env/pyvenv.cfg": secret,
		"tls.pem": "-----BEGIN EC PRIVATE KEY-----" + secret,
	}
	b, dir, options := &Builder{Cache: buildtest.NewStore(t)}, files.Folder(t), plugin.Options{Command: []string{"./run.sh", "-v"}}
	image, err := build(t, b, dir, options)
	buildtest.Must(t, err)
	if diff := cmp.Diff([]string{".env.local", ".git", "env", "sub/.npmrc", "tls.pem"}, image.LeftOut); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"/usr/bin/sh", "/app/run.sh", "-v"}, image.Launch.Argv); diff != "" {
		t.Error(diff)
	}
	if raw, err := os.ReadFile(image.Parts[1].File); err != nil || bytes.Contains(raw, []byte(secret)) {
		t.Errorf("the app holds the secret (%v)", err)
	}
	base, err := image.store.Open(image.Parts[0])
	buildtest.Must(t, err)
	if part.IsFile(base, "usr/bin/node") || part.IsFile(base, "usr/bin/python3") || !part.IsFile(base, "bin/sh") {
		t.Error("the base should have a shell and no runtime")
	}

	twin, err := build(t, b, files.Folder(t), options)
	buildtest.Must(t, err)
	buildtest.Must(t, os.WriteFile(filepath.Join(dir, "run.sh"), []byte("echo 2"), 0o644))
	changed, err := build(t, b, dir, options)
	buildtest.Must(t, err)
	if twin.Digest != image.Digest || changed.Digest == image.Digest {
		t.Errorf("the digest is %s, that of a copy %s, and after a change %s", image.Digest, twin.Digest, changed.Digest)
	}

	_, err = build(t, b, dir, plugin.Options{Command: []string{"./link"}})
	buildtest.WantInputFault(t, err, `no file "./link"`)
	_, err = build(t, b, dir, plugin.Options{Command: []string{"perl", "x"}})
	buildtest.WantInputFault(t, err, "--with")
	_, err = build(t, b, dir, plugin.Options{With: []string{"no-such-program"}})
	buildtest.WantInputFault(t, err, "no-such-program")
	_, err = build(t, b, buildtest.Files{"server": part.ELFMagic + "cut short"}.Folder(t), plugin.Options{})
	buildtest.WantInputFault(t, err, "malformed")
}

func TestATargetNamesOnlyStandardLibraries(t *testing.T) {
	shell, err := os.ReadFile("/bin/sh")
	buildtest.Must(t, err)
	if !bytes.Contains(shell, []byte("libc.so.6\x00")) {
		t.Skip("the host's shell does not use glibc")
	}
	b := &Builder{Cache: buildtest.NewStore(t)}
	for _, name := range []string{"/etc/motd", "../a.so.6", "libq.so.6"} {
		patched := bytes.ReplaceAll(shell, []byte("libc.so.6\x00"), []byte(name+"\x00"))
		_, err := build(t, b, buildtest.Files{"server": string(patched)}.Folder(t), plugin.Options{})
		buildtest.WantInputFault(t, err, "not among the host's standard libraries")
	}
}

func TestPythonBaseIsNeutral(t *testing.T) {
	buildtest.NeedProgram(t, "python3")
	image, err := build(t, &Builder{Cache: buildtest.NewStore(t)}, buildtest.Files{"server.py": ""}.Folder(t), plugin.Options{})
	buildtest.Must(t, err)
	base, err := image.store.Open(image.Parts[0])
	buildtest.Must(t, err)
	if global, _ := fs.Glob(base, "opt/python/lib*/python*/*-packages"); len(global) > 0 || !part.IsFile(base, "usr/bin/python3") {
		t.Errorf("the base should have Python and no global packages: %v", global)
	}
	if raw, err := os.ReadFile(image.Parts[0].File); err != nil || bytes.Contains(raw, []byte(hostbase.InUserHome(".pyenv"))) {
		t.Errorf("the base names the user's home (%v)", err)
	}
}

func TestNPMPackage(t *testing.T) {
	registry, b := buildtest.NewRegistry(t), &Builder{Cache: buildtest.NewStore(t)}
	tarballs := map[string][]byte{}
	for _, version := range []string{"1.0.0", "1.2.0", "3.0.0", "2.0.0"} {
		tarballs[version] = registry.Publish(t, buildtest.Files{"package.json": `{"name":"@s/x","version":"` + version + `","bin":"x"}`, "x": ""})
	}
	for wanted, version := range map[string]string{"": "2.0.0", "@latest": "2.0.0", "@1": "1.2.0", "@>=1": "2.0.0", "@1.0.0": "1.0.0"} {
		image, err := build(t, b, "npm:@s/x"+wanted, plugin.Options{})
		buildtest.Must(t, err)
		if digest := fmt.Sprintf("sha256:%x", sha256.Sum256(tarballs[version])); image.Version != version || image.Digest != digest {
			t.Errorf("%q gave %s with %s, want %s with %s", wanted, image.Version, image.Digest, version, digest)
		}
		if diff := cmp.Diff([]string{"/usr/bin/node", "/app/x"}, image.Launch.Argv); diff != "" {
			t.Error(diff)
		}
	}

	_, err := build(t, b, "npm:absent", plugin.Options{})
	buildtest.WantInputFault(t, err, "has no package absent")
	_, err = build(t, b, "npm:@s/x@9.0.0", plugin.Options{})
	buildtest.WantInputFault(t, err, `no version "9.0.0"`)

	tarballs["3.0.0"][20]++
	if _, err := build(t, b, "npm:@s/x@3.0.0", plugin.Options{}); !errors.As(err, new(*part.IntegrityError)) {
		t.Errorf("got %v for a changed tarball, want a wrong hash", err)
	}

	registry.Close()
	b.Progress = func(step string) { t.Errorf("a warm build was %s", step) }
	_, err = build(t, b, "npm:@s/x@1.0.0", plugin.Options{})
	buildtest.Must(t, err)
}

func TestAgentMustBeStatic(t *testing.T) {
	if o, err := hostbase.ReadHostObject("/bin/sh"); err != nil || o.Loader == "" {
		t.Skip("the host's shell is not linked dynamically")
	}
	if _, err := Agent(t.Context(), buildtest.NewStore(t), "/bin/sh"); err == nil || !strings.Contains(err.Error(), "CGO_ENABLED=0") {
		t.Errorf("got %v, want the remedy", err)
	}
}

func TestAFoldersLoginsForBunStayOnTheHost(t *testing.T) {
	const plain = "# as written\n[install.scopes]\ncorp = { url = 'https://r.example/', token = '$TOKEN' }\n"
	dir := buildtest.Files{
		"run.sh":            "",
		"bunfig.toml":       "preload = ['./a.js']\n[install.scopes]\ncorp = { url = 'https://r.example/', token = 'hunter2' }",
		"url/bunfig.toml":   "\ufeff[install]\r\nregistry = 'https://me:hunter2@r.example/'\r\n",
		"bad/bunfig.toml":   "[install\npassword = 'hunter2'",
		"plain/bunfig.toml": plain,
	}.Folder(t)
	image, err := build(t, &Builder{Cache: buildtest.NewStore(t)}, dir, plugin.Options{Command: []string{"./run.sh"}})
	buildtest.Must(t, err)
	app, err := os.ReadFile(image.Parts[1].File)
	buildtest.Must(t, err)
	for text, kept := range map[string]bool{"hunter2": false, "./a.js": true, plain: true} {
		if bytes.Contains(app, []byte(text)) != kept {
			t.Errorf("that the app holds %q should be %v", text, kept)
		}
	}
}
