package scan

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/finding"
	"proofcell/internal/report"
)

// No manifest hides its package, and no code or list of files hides a secret, unless the facts say what was cut.
func FuzzFiles(f *testing.F) {
	for _, seed := range []string{
		`{"name":"@a/b","version":"1","licenses":[{"type":"MIT"}],"dependencies":{"p":"1"}}`,
		"Name: A_b\nVersion: 1\nLicense: BSD\n more\nClassifier: License :: MIT License\nRequires-Dist: n[x]>1\n\ntext",
		"../index.js,,\n\"a\n", "/* \x00 `${",
		"\x08\x02" + strings.Repeat("\x00", 16) + "\x09go1.22rc1\x3d" + strings.Repeat("-", 16) + "mod\tm.test\tv1\t\ndep\td.test\tv2\n" + strings.Repeat("-", 16),
	} {
		f.Add(seed)
	}
	token, padding := fakeToken(1), strings.Repeat("\x00", minGoProgram)
	f.Fuzz(func(t *testing.T, content string) {
		if strings.HasPrefix(content, "-> ") || strings.Contains(strings.ToLower(content), "own") {
			t.Skip("it would be a link, or could name the target")
		}
		facts := run(t, Input{Own: "own", Ecosystem: "PyPI", Name: "own", Files: filesOf(
			"own/pyproject.toml", content, "own/index.js", content+"\n'"+token+"'\n",
			"site-packages/own-1.dist-info/METADATA", "Name: own\nVersion: 1\n", "site-packages/own-1.dist-info/RECORD", content,
			"site-packages/p-1.dist-info/METADATA", content, "node_modules/n/package.json", content,
			"program", "\x7fELF"+buildMagic+content+padding,
		)})
		for _, ecosystem := range []string{"npm", "PyPI"} {
			if !slices.ContainsFunc(facts.Components, func(c Component) bool { return c.Ecosystem == ecosystem && c.Name != "" }) && !facts.isCut(report.DependencyLayer) {
				t.Errorf("the %s package is not among %+v", ecosystem, facts.Components)
			}
		}
		found := slices.ContainsFunc(facts.Findings, func(f finding.Finding) bool {
			return f.Class == finding.EmbeddedSecret && f.Evidence.File == "index.js"
		})
		if !found && !slices.ContainsFunc(facts.Incomplete, func(g Gap) bool { return strings.Contains(g.Reason, "index.js") }) {
			t.Errorf("the secret was missed: %+v", facts)
		}
		var sbom bytes.Buffer
		if err := facts.WriteSBOM(&sbom); err != nil || !json.Valid(sbom.Bytes()) {
			t.Errorf("the SBOM is %q: %v", &sbom, err)
		}
	})
}
