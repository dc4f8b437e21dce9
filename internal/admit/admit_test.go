package admit

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"

	"proofcell/internal/clientconfig"
	"proofcell/internal/fault"
)

var (
	rules  = Rules{GitHosts: []string{"git.example", "Forge.example:8443"}, OCIHosts: []string{"images.example", "docker.io", "own.example:5000", "bare"}}
	digest = "@sha256:" + strings.Repeat("ab", 32)
)

var admitted = []string{
	"npm:server", "npm:@scope/server@1.2.3-rc.1+build", "npm:server@next", "npm:server@>=1.2 <2 || ^3", "npm:socket.io@*",
	"pypi:mcp-server-git", "pypi:Server[cli, extra]@1!2.0.post1", "pypi:server>=1,<2",
	"git+https://git.example/team/server", "git+https://GIT.example/~team/sub/server.git/", "git+https://forge.example:8443/a/.b",
	"git+https://git.example/a/b#feature/x:src/server", "git+https://git.example/a/b#@scope/server@1.0.0", "git+https://git.example/a/b#:src",
	"oci:images.example/team/server", "oci:images.example/server:1.0" + digest, "oci:own.example:5000/server:v1",
	"oci:docker.io/mcp/fetch", "oci:index.docker.io/mcp/fetch" + digest,
}

// refused lists targets by what their error says.
var refused = map[string][]string{
	"empty":           {""},
	"longer than":     {"npm:a@" + strings.Repeat("1", MaxLength)},
	"printable ASCII": {"npm:a\nnpm:b", "npm:a\x00", "npm:a@1\t", "npm:s\u0435rver", "npm:a\xff", "git+https://git.example\u3002evil.example/a"},
	"a space":         {" npm:a", "npm:a@1 "},
	"another kind": {
		".", "/etc", "admit.go", "server.json", "./server.tgz", "--installed", "NPM:a", "file:///etc", "https://git.example/a/b",
		"git+file:///srv/a", "git+http://git.example/a/b", "git+ssh://git@git.example/a/b", "git+HTTPS://git.example/a/b",
	},
	"only a name": {
		"npm:a@npm:b", "npm:a@npm:b@1", "npm:a@file:../b", "npm:a@../b", "npm:a@b.tgz", "npm:a@B.TAR.GZ", "npm:a@user/repo", "npm:@s/a@github:user/repo",
		"npm:a@https://me:hunter2@evil.example/a.tgz", "npm:a@git+ssh://evil.example/a", "npm:a;id", "npm:$(id)", `npm:a\b`,
		"pypi:a @ https://evil.example/a.whl", "pypi:a@git+https://evil.example/a", "pypi:a@1;python_version>'3'", "pypi:a@/srv/a",
	},
	"not the name of": {"npm:", "npm:../a", "npm:@s/a/../../b", "npm:-g", "pypi:../a", "pypi:a --pre"},
	"not a version":   {"npm:a@", "npm:a@..", "pypi:a@a.whl"},
	"a login": {
		"git+https://me:hunter2@git.example/a/b", "git+https://git.example@evil.example/a", `git+https://evil.example\@git.example/a`,
		"oci:me:hunter2@images.example/a",
	},
	"not listed": {
		"git+https://evil.example/a", "git+https://git.example.evil.example/a", "git+https://sub.git.example/a", "git+https://git.example./a",
		"git+https://git.example:22/a", "git+https://forge.example/a", "git+https://evil.example#@git.example/a", "git+https:git.example/a",
		"git+https:///git.example/a", "git+https://images.example/a", "git+https://me:hunter2/x@git.example/a",
		"oci:evil.example/a", "oci:images.example:5000/a", "oci:own.example/a", "oci:git.example/a", "oci:localhost/a",
	},
	"plain name": {
		"git+https://git.example", "git+https://git.example/", "git+https://git.example/../../etc/passwd", "git+https://git.example/a/%2e%2e/b",
		"git+https://git.example//evil.example/a", "git+https://git.example/a?b", "git+https://git.example/a b",
	},
	"plain REF":    {"git+https://git.example/a#$(id)", "git+https://git.example/a#b/../../../../etc/passwd", "git+https://git.example/a#b c"},
	"not a branch": {"git+https://git.example/a#--upload-pack"},
	"not a folder": {"git+https://git.example/a#main:../b", "git+https://git.example/a#main:/etc"},
	"starts with its registry's host": {
		"oci:", "oci:alpine", "oci:etc/passwd", "oci:image.tar", "oci:images.example", "oci:bare/a", "oci:/srv/layout", "oci:./layout", "oci:../layout:v1",
		"oci:images.example/../../srv/layout", "oci:images.example/a@sha256:00", "oci:http://images.example/a",
	},
}

func TestAdmitted(t *testing.T) {
	for _, target := range admitted {
		if err := rules.Check(target); err != nil {
			t.Errorf("%s: %v", target, err)
		}
		isPackage := strings.HasPrefix(target, "npm:") || strings.HasPrefix(target, "pypi:")
		if err := (Rules{}).Check(target); (err == nil) != isPackage {
			t.Errorf("%s, with no host listed: %v", target, err)
		}
	}
}

func TestRefused(t *testing.T) {
	for why, targets := range refused {
		for _, target := range targets {
			err := rules.Check(target)
			if !fault.IsInput(err) {
				t.Errorf("%q: got %v", target, err)
				continue
			}
			if text := err.Error(); !strings.Contains(text, why) || !strings.Contains(text, "on git.example or ") || strings.Contains(text, "hunter2") {
				t.Errorf("%q: got %q, want %q, what is allowed, and no password", target, text, why)
			}
		}
	}
}

func TestATargetThatIsAlsoALocalFile(t *testing.T) {
	for target, file := range map[string]string{
		"npm:a":                          "npm:a",
		"npm:@s/a":                       "npm:@s/a",
		"pypi:a":                         "pypi:a/package.json",
		"git+https://git.example/a":      "git+https:/git.example/a",
		"oci:images.example/a":           "images.example/a/index.json",
		"oci:images.example/b:v1":        "images.example/b",
		"oci:images.example/c" + digest:  "images.example/c@sha256",
		"oci:own.example:5000/server:v1": "own.example",
		"oci:images.example/config":      "oci:images.example/config",
	} {
		t.Chdir(t.TempDir())
		if err := rules.Check(target); err != nil {
			t.Errorf("%s, in an empty folder: %v", target, err)
		}
		if os.MkdirAll(filepath.Dir(file), 0o755) != nil || os.WriteFile(file, []byte("{}"), 0o644) != nil {
			t.Fatal("cannot write", file)
		}
		if err := rules.Check(target); !fault.IsInput(err) || !strings.Contains(err.Error(), "local file") {
			t.Errorf("%s, beside %s: %v", target, file, err)
		}
	}
}

func TestEntriesThatAreNoHosts(t *testing.T) {
	if err := rules.Validate(); err != nil {
		t.Error(err)
	}
	for _, entry := range []string{"", ".", "..", "*.example", "https://git.example", "git.example/team", "me@git.example", "git.example:ssh"} {
		bad := Rules{GitHosts: []string{entry}, OCIHosts: []string{entry}}
		if !fault.IsInput(bad.Validate()) || bad.Check("git+https://"+entry+"/a") == nil || bad.Check("oci:"+entry+"/a") == nil {
			t.Errorf("%q is taken for a host", entry)
		}
	}
}

// FuzzCheck holds what is admitted against the parsers that the audit uses.
func FuzzCheck(f *testing.F) {
	for _, target := range admitted {
		f.Add(target)
	}
	f.Fuzz(func(t *testing.T, target string) {
		if rules.Check(target) != nil {
			return
		}
		if clientconfig.Is(target) || !filepath.IsLocal(target) || !filepath.IsLocal(strings.TrimPrefix(target, "oci:")) {
			t.Fatalf("%q can name a file elsewhere", target)
		}
		host := "none"
		if address, ok := strings.CutPrefix(target, "git+"); ok {
			u, err := url.Parse(address)
			if err != nil || u.Scheme != "https" || u.User != nil {
				t.Fatalf("%q is %#v: %v", target, u, err)
			}
			host = u.Host
		} else if text, ok := strings.CutPrefix(target, "oci:"); ok {
			ref, err := name.ParseReference(text)
			if err != nil {
				t.Fatal(err)
			}
			host = ref.Context().RegistryStr()
		}
		switch strings.ToLower(host) {
		case "none", "git.example", "forge.example:8443", "images.example", "own.example:5000", "docker.io", "index.docker.io":
		default:
			t.Fatalf("%q leads to %s", target, host)
		}
	})
}
