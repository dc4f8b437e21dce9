package scan

import (
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"proofcell/internal/finding"
)

// filesOf takes names and contents in turn. A content of "-> x" makes a link.
func filesOf(pairs ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for pair := range slices.Chunk(pairs, 2) {
		file := &fstest.MapFile{Data: []byte(pair[1])}
		if target, ok := strings.CutPrefix(pair[1], "-> "); ok {
			file = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
		files[pair[0]] = file
	}
	return files
}

// fakeToken makes a token of GitHub's shape, so that none is in the source.
func fakeToken(seed uint64) string {
	const alphabet = "BCDFGHJKLMNPQRSTVWXZbcdfghjklmnpqrstvwxz234567"
	r, out := rand.New(rand.NewPCG(seed, 1)), []byte("ghp_")
	for range 36 {
		out = append(out, alphabet[r.IntN(len(alphabet))])
	}
	return string(out)
}

func run(t testing.TB, in Input) *Facts {
	t.Helper()
	facts, err := Run(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	return facts
}

func each[T any](list []T, text func(T) string) []string {
	var out []string
	for _, item := range list {
		out = append(out, text(item))
	}
	return out
}

func parameters(findings []finding.Finding) []string {
	return each(findings, func(f finding.Finding) string { return f.Parameter })
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func npmTarget() Input {
	const own = "node_modules/@acme/server"
	return Input{Own: own, Ecosystem: "npm", Name: "@acme/server", Version: "1.0.0", Files: filesOf(
		"package.json", `{"dependencies":{"@acme/server":"file:a.tgz"}}`,
		own+"/package.json", `{"name":"@acme/server","version":"1.0.0","license":"MIT","keywords":["web"],`+
			"\n\"dependencies\":{\n\"web\":\"1\",\n\"util\":\"2\",\n\"alias\":\"npm:real\"},\"optionalDependencies\":{\"absent\":\"1\"}}",
		own+"/src/a.js", "import { exec } from 'child_process'\nexec(`ls ${a}`)\nexec(b)",
		own+"/node_modules/util/package.json", `{"name":"util","version":"2.0.0","license":{"type":"GPL-3.0"}}`,
		own+"/node_modules/util/index.js", "eval(a); '"+fakeToken(1)+"'",
		"node_modules/web/package.json", `{"name":"web","version":"1.0.0","Version":"9.0.0","licenses":[{"type":"GPL-3.0"},{"type":"MIT"}],"dependencies":{"util":"1"}}`,
		"node_modules/web/esm/package.json", `{"type":"module"}`,
		"node_modules/util/package.json", `{"name":"util","version":"1.0.0","license":"GPL-3.0+","peerDependencies":{"web":"1"}}`,
		"node_modules/alias/package.json", `{"name":"real","version":"3.0.0"}`,
	)}
}
