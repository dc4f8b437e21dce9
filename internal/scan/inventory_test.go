package scan

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

func describeAll(f *Facts) []string {
	return each(f.all(), func(c Component) string {
		return fmt.Sprintf("%s [%s] %v via %q line %d", c.PURL, c.License, c.DependsOn, c.Via, c.Line)
	})
}

func TestNPM(t *testing.T) {
	facts := run(t, npmTarget())
	expect(t, describeAll(facts),
		`pkg:npm/%40acme/server@1.0.0 [MIT] [pkg:npm/real@3.0.0 pkg:npm/util@2.0.0 pkg:npm/web@1.0.0] via "" line 0`,
		`pkg:npm/real@3.0.0 [] [] via "" line 5`,
		`pkg:npm/util@1.0.0 [GPL-3.0-or-later] [pkg:npm/web@1.0.0] via "web" line 3`,
		`pkg:npm/util@2.0.0 [GPL-3.0-only] [] via "" line 4`,
		`pkg:npm/web@1.0.0 [GPL-3.0-only OR MIT] [pkg:npm/util@1.0.0] via "" line 3`)
	expect(t, parameters(facts.Findings), "src/a.js shell-from-input")
	expect(t, each(facts.Incomplete, Gap.String))
}

const site3 = "env/lib/python3.12/site-packages/"

func TestPyPI(t *testing.T) {
	facts := run(t, Input{Own: ".", Ecosystem: "PyPI", Name: "my-server", Files: filesOf(
		site3+"my_server-1.0.dist-info/METADATA", "Name: My.Server\nVersion: 1.0\nLicense-Expression: MIT\nRequires-Dist: Web_Kit[a]>=1\n\nName: prose",
		site3+"my_server-1.0.dist-info/RECORD", "mine/a.py,,\n../../../bin/tool,,\nlink/a.py,,\nlink.py,,\n../../../../../a.py,,\nabsent.py,,\n",
		site3+"mine/a.py", "eval(a)\nkey = '"+fakeToken(1)+"'",
		site3+"link", "-> web", site3+"link.py", "-> web/a.py", site3+"web/a.py", "eval(a)",
		"env/bin/tool", "#!/usr/bin/python3\nos.system(a)", "env/bin/other", "#!/usr/bin/python3\nos.system(a)",
		site3+"web_kit-2.0.dist-info/METADATA", "Name: web-kit\r\nVersion: 2.0\r\nLicense: Copyright us\r\n  Version: 9\r\nClassifier: License :: OSI Approved :: Apache Software License\r\n",
	)})
	expect(t, describeAll(facts),
		`pkg:pypi/my-server@1.0 [MIT] [pkg:pypi/web-kit@2.0] via "" line 0`,
		`pkg:pypi/web-kit@2.0 [Apache-2.0] [] via "" line 4`)
	expect(t, parameters(facts.Findings), "mine/a.py github-pat", "env/bin/tool shell-from-input", "mine/a.py eval")
	expect(t, append(each(facts.Incomplete, Gap.String), facts.Manifest), "my_server-1.0.dist-info/METADATA")
}

func TestPythonProjectIsReadDespiteARecord(t *testing.T) {
	facts := run(t, Input{Own: ".", Ecosystem: "PyPI", Name: "mine", Version: "1", Files: filesOf(
		"pyproject.toml", "[project]\nlicense = { text = \"AGPLv3\" }\ndependencies = [\n  \"web>=1\",\n]",
		"a.py", "eval(a)",
		"mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n", "mine-1.dist-info/RECORD", "pyproject.toml,,\n",
		site3+"web-2.dist-info/METADATA", "Name: web\nVersion: 2\n", site3+"web/a.py", "eval(a)",
	)})
	expect(t, describeAll(facts), `pkg:pypi/mine@1 [AGPL-3.0-only] [pkg:pypi/web@2] via "" line 0`, `pkg:pypi/web@2 [] [] via "" line 4`)
	expect(t, parameters(facts.Findings), "a.py eval")
}

// The test's own program also holds a stray copy of the magic, in buildMagic.
func TestGoProgram(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the test's program is not an ELF file")
	}
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	info, _ := debug.ReadBuildInfo()
	want := []string{"stdlib " + goRelease(runtime.Version())}
	for _, m := range info.Deps {
		want = append(want, m.Path+" "+m.Version)
	}
	slices.Sort(want)
	facts := run(t, Input{Own: ".", Ecosystem: "Go", Name: "proofcell/cmd/a", Files: filesOf("bin/server", string(program))})
	expect(t, slices.Sorted(slices.Values(each(facts.Components, Component.label))), want...)
	if facts.Target.Name != "proofcell" || len(facts.Target.DependsOn) != len(want) || facts.Manifest != "bin/server" || facts.Incomplete != nil {
		t.Errorf("got %+v, manifest %q, cut short %v", facts.Target, facts.Manifest, facts.Incomplete)
	}
}

func TestGoModules(t *testing.T) {
	fence := strings.Repeat("-", moduleFence)
	modules := fence + "mod\tm\t(devel)\t\ndep\ta/b\tv1.0.0\n=>\tc/d\tv2.0.0\th1:\ndep\te\tv1.0.0\n=>\t../e\t(devel)\t\n" + fence
	program := func(flags string) string {
		// The magic lies across the reader's first two blocks.
		return "\x7fELF" + strings.Repeat("\x00", 64<<10-5) + buildMagic + "\x08" + flags + strings.Repeat("\x00", 16) +
			"\x09go1.22rc1" + string([]byte{byte(len(modules))}) + modules + strings.Repeat("\x00", minGoProgram)
	}
	facts := run(t, Input{Own: ".", Ecosystem: "Go", Files: filesOf("new", program("\x02"), "old", program("\x00"))})
	expect(t, each(facts.all(), Component.label), "m", "c/d v2.0.0", "e v1.0.0", "stdlib v1.22.0-rc.1")
	expect(t, each(facts.Incomplete, Gap.String), "dependencies: a program is from a Go older than 1.18: old")
}

func TestMalformedManifests(t *testing.T) {
	facts := run(t, Input{Own: ".", Files: filesOf(
		"node_modules/a/package.json", "{",
		"node_modules/b/package.json", `{"name":7,"version":"1.0.0","license":[[]],"dependencies":[]}`,
		"node_modules/c/package.json", "-> ../b/package.json",
		"node_modules/d", "-> b",
	)})
	expect(t, each(facts.all(), func(c Component) string { return c.PURL }), "pkg:generic/unnamed", "pkg:npm/a", "pkg:npm/b@1.0.0")
	expect(t, each(facts.Incomplete, Gap.String), "dependencies: a manifest is malformed or over 1 MiB: node_modules/a/package.json")
}
