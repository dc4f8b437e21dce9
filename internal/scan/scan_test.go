package scan

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/finding"
)

// The version covers the code too, since cached facts outlive any change to it.
func TestRulesVersion(t *testing.T) {
	afterRun := []string{"advisories.go", "component.go", "licenses.go", "link.go", "sbom.go"}
	sum := sha256.New()
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" && path.Ext(name) != ".toml" || strings.HasSuffix(name, "_test.go") ||
			slices.Contains(afterRun, name) || path.Dir(name) == "internal/osv" {
			return err
		}
		content, err := os.ReadFile(name)
		for line := range strings.Lines(string(content)) {
			if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "//") && !strings.Contains(line, RulesVersion) {
				sum.Write([]byte(line + "\n"))
			}
		}
		return err
	})
	if want := fmt.Sprintf("%x", sum.Sum(nil)[:6]); err != nil || RulesVersion != want {
		t.Errorf("the rules have changed: set RulesVersion to %q (error: %v)", want, err)
	}
}

func TestFactsSurviveJSON(t *testing.T) {
	facts := run(t, npmTarget())
	content, err := json.Marshal(facts)
	var back Facts
	if err := errors.Join(err, json.Unmarshal(content, &back)); err != nil || !reflect.DeepEqual(&back, facts) {
		t.Errorf("got %+v and %v", back, err)
	}
}

func TestOneFindingForEachFileAndRule(t *testing.T) {
	f := run(t, npmTarget()).Findings[0]
	if f.Confidence != finding.Suspected || f.Evidence.Phase != finding.Static || f.Evidence.File != "src/a.js" || f.Evidence.Line != 2 {
		t.Errorf("got %+v", f)
	}
	expect(t, f.Evidence.Events, "Line 2: exec(`ls ${a}`)", "Line 3: exec(b)")
}

func TestSecretsAreRedactedAndCannotBeIgnored(t *testing.T) {
	token := fakeToken(2)
	facts := run(t, Input{Own: ".", Files: filesOf(
		".gitleaksignore", "a.js:github-pat:2\n", ".gitleaks.toml", "[allowlist]\npaths = ['.*']",
		"a.js", "\neval(a + '"+token+"') // gitleaks:allow",
		"b.py", "eval(a + "+token+")",
		"c.js", "const key = obj.n8nApiKey;",
		"package-lock.json.js", "eval(`${a}"+token[:30]+"`)",
	)})
	expect(t, parameters(facts.Findings), "a.js github-pat", "b.py github-pat", "a.js eval", "b.py eval", "package-lock.json.js eval")
	expect(t, facts.Findings[0].Evidence.Events, "Line 2 has a value of 40 characters: ghp_…")
	content, err := json.Marshal(facts)
	if err != nil {
		t.Fatal(err)
	}
	for i := range len(token) - maxPrefix {
		if part := token[i : i+maxPrefix+1]; strings.Contains(string(content), part) {
			t.Errorf("the facts hold %q", part)
		}
	}
}

func TestLinksAndBinaries(t *testing.T) {
	files := filesOf(
		"outside/a.js", "eval(a)", "link", "-> outside", "own/folder", "-> ../outside", "own/a.js", "-> ../outside/a.js",
		"own/loop", "-> .", "own/blob", "\x00"+fakeToken(1), "own/nul.js", "/*\x00*/eval(a)", "own/keys.p12", "\x00",
	)
	expect(t, parameters(run(t, Input{Files: files, Own: "own"}).Findings), "keys.p12 pkcs12-file", "nul.js eval")
	for _, own := range []string{"link", "own/folder", "../own", "absent"} {
		if _, err := Run(t.Context(), Input{Files: files, Own: own}); err == nil || !strings.Contains(err.Error(), own) {
			t.Errorf("Own %q: got %v", own, err)
		}
	}
	if _, err := Run(t.Context(), Input{Files: struct{ fs.FS }{files}}); err == nil {
		t.Error("a file system that hides links was accepted")
	}
}

func TestBounds(t *testing.T) {
	pairs := []string{
		"big.js", "eval(a)" + strings.Repeat(" ", maxFile),
		strings.Repeat(strings.Repeat("d", 200)+"/", 6) + "a.js", "",
		"z.py", "exec(urlopen(a).read())",
	}
	for i := range maxFindings + 1 {
		pairs = append(pairs, fmt.Sprintf("f%03d.js", i), strings.Repeat("eval(a)\n", 50))
	}
	facts := run(t, Input{Own: ".", Files: filesOf(pairs...)})
	if len(facts.Findings) != maxFindings || !slices.Contains(parameters(facts.Findings), "z.py download-and-run") ||
		len(facts.Findings[1].Evidence.Events) != maxEvents+1 {
		t.Errorf("got %d findings, the second with %q", len(facts.Findings), facts.Findings[1].Evidence.Events)
	}
	expect(t, each(each(facts.Incomplete, Gap.String), func(line string) string { return line[:strings.LastIndex(line, ":")] }),
		"behaviour: a path is too long", "behaviour: only the first 16 MiB were read", "behaviour: over 200 findings, so matches were left out",
		"dependencies: a path is too long", "secrets: a path is too long", "secrets: only the first 16 MiB were read")
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if facts, err := Run(ctx, npmTarget()); facts != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v and %v", facts, err)
	}
}

func TestLink(t *testing.T) {
	findings := run(t, Input{Own: ".", Files: filesOf(
		"a.py", "os.system(a)\neval(b)\nopen(expanduser('~/.ssh/id_rsa'))", "b.py", "open(expanduser('~/.aws/credentials'))",
	)}).Findings
	static := len(findings)
	findings = append(findings,
		finding.Finding{ID: "shell", Class: finding.CommandInjection, Confidence: finding.Confirmed},
		finding.Finding{ID: "doubt", Class: finding.CodeInjection, Confidence: finding.Suspected},
		finding.Finding{ID: "key", Class: finding.CredentialAccess, Confidence: finding.Confirmed, Parameter: "/home/user/.ssh/id_rsa"})
	Link(findings)
	Link(findings)
	expect(t, each(findings[:static], func(f finding.Finding) string { return fmt.Sprint(f.Parameter, f.Evidence.ConfirmedBy) }),
		"a.py credential-read[key]", "a.py eval[]", "a.py shell-from-input[shell]", "b.py credential-read[]")
}

// The bundle is denser in keywords, calls and strings than a real one.
func BenchmarkBundle(b *testing.B) {
	var bundle strings.Builder
	bundle.WriteString(`var cp=require("child_process");`)
	for i := 0; bundle.Len() < 7<<20; i++ {
		fmt.Fprintf(&bundle, `function f%d(e,t){const s=/^[a-z"]+\/(\d+)$/.exec(e.path),{apiKey:n,token:r}=t.options;if(!s)throw new Error("Invalid task "+e);`+
			"return this.request(`/v1/items/${s[1]}?page=${t.page/2}`,{headers:{accept:\"application/json\"},body:JSON.stringify(e.items.map(o=>o.id))})}", i)
	}
	in := Input{Own: ".", Files: filesOf("bundle.js", bundle.String()+`cp.exec("ls "+a)`)}
	b.SetBytes(int64(bundle.Len()))
	for b.Loop() {
		if facts := run(b, in); len(facts.Findings) != 1 || facts.Incomplete != nil {
			b.Fatalf("got %+v", facts)
		}
	}
}
