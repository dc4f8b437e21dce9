package scan

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"proofcell/internal/cache"
	"proofcell/internal/fault"
	"proofcell/internal/finding"
)

// advisory returns an OSV entry. Each package is "ECOSYSTEM NAME FIXED".
func advisory(id, more string, packages ...string) string {
	affected := each(packages, func(p string) string {
		words := strings.Fields(p)
		return fmt.Sprintf(`{"package":{"ecosystem":%q,"name":%q},"ranges":[{"type":"GIT","events":[{"introduced":"0"}]},`+
			`{"type":"ECOSYSTEM","events":[{"introduced":"0"},{"fixed":%q}]}]}`, words[0], words[1], words[2])
	})
	return fmt.Sprintf(`{"id":%q,"modified":"2025-01-01T00:00:00Z",%s"affected":[%s]}`, id, more, strings.Join(affected, ","))
}

func export(t testing.TB, entries ...string) string {
	t.Helper()
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for i, entry := range entries {
		w, err := archive.Create(fmt.Sprintf("%d.json", i))
		if err == nil {
			_, err = w.Write([]byte(entry))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	name := filepath.Join(t.TempDir(), "all.zip")
	if err := errors.Join(archive.Close(), os.WriteFile(name, content.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return name
}

func newStore(t testing.TB) *cache.Store {
	t.Helper()
	store, err := cache.At(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return store
}

// install imports any sources, and opens the store's advisories.
func install(t testing.TB, store *cache.Store, sources ...string) *Advisories {
	t.Helper()
	if len(sources) > 0 {
		if err := InstallAdvisories(t.Context(), store, sources, nil); err != nil {
			t.Fatal(err)
		}
	}
	a, err := OpenAdvisories(store)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.Close() })
	return a
}

func match(t testing.TB, a *Advisories, facts *Facts) []finding.Finding {
	t.Helper()
	found, err := a.Match(facts)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestMatch(t *testing.T) {
	a := install(t, newStore(t), export(t,
		advisory("GHSA-self", `"summary":"Runs commands","database_specific":{"severity":"HIGH"},`, "npm @acme/server 1.0.1"),
		advisory("GHSA-fixed", "", "npm @acme/server 1.0.0"),
		advisory("GHSA-gone", "", "npm web 9.0.0"),
		advisory("A-1", `"aliases":["CVE-1"],"severity":[{"score":"CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"}],`, "npm util 9.0.0"),
		advisory("GHSA-both", `"aliases":["CVE-1"],`, "npm util 9.0.0"),
		advisory("GHSA-old", "", "npm util 2.0.0"),
		advisory("MAL-1", "", "npm real 9.0.0"),
	), export(t,
		advisory("GHSA-gone", `"modified":"2025-02-01T00:00:00Z","withdrawn":"2025-02-01T00:00:00Z",`, "npm web 9.0.0"),
	))
	found := match(t, a, run(t, npmTarget()))
	expect(t, each(found, func(f finding.Finding) string {
		return fmt.Sprintf("%s %s %s %s:%d", f.Parameter, f.Confidence, f.Severity, f.Evidence.File, f.Evidence.Line)
	}),
		"@acme/server GHSA-self confirmed high package.json:1",
		"real MAL-1 confirmed critical package.json:5",
		"util GHSA-both suspected critical package.json:3",
		"util GHSA-old suspected medium package.json:3")
	expect(t, []string{found[0].Summary}, "@acme/server 1.0.0 is affected by GHSA-self: Runs commands.")
	expect(t, found[2].Evidence.Events,
		"util 1.0.0 comes in through web (node_modules/util/package.json).", "Version 9.0.0 fixes it.", "It is also known as A-1, CVE-1.",
		"util 2.0.0 is a dependency of the target (node_modules/@acme/server/node_modules/util/package.json).")
}

func TestOnlyLiveMalwareIsConfirmedInADependency(t *testing.T) {
	const withdrawn = `"withdrawn":"2025-01-01T00:00:00Z",`
	a := install(t, newStore(t), export(t,
		advisory("MAL-1", "", "npm hijacked 2.0.0"),
		advisory("MAL-4", "", "PyPI Hi_Jacked 2.0"),
		advisory("GHSA-1", `"aliases":["MAL-1"],`, "npm hijacked 3.0.0"),
		advisory("MAL-2", withdrawn, "npm cleared 2.0.0", "npm half-cleared 2.0.0"),
		advisory("GHSA-2", `"aliases":["MAL-2"],`, "npm half-cleared 2.0.0"),
		advisory("GHSA-3", `"aliases":["MAL-3"],`, "npm aliased 2.0.0"),
	))
	for component, want := range map[string]string{
		"npm hijacked 1.0.0":     "hijacked MAL-1 confirmed critical",
		"PyPI hi.jacked 1.0":     "hi-jacked MAL-4 confirmed critical",
		"npm aliased 1.0.0":      "aliased GHSA-3 confirmed critical",
		"npm hijacked 2.0.0":     "hijacked GHSA-1 suspected medium",
		"npm half-cleared 1.0.0": "half-cleared GHSA-2 suspected medium",
		"npm hijacked 3.0.0":     "",
		"npm cleared 1.0.0":      "",
		"PyPI hijacked 1.0":      "",
	} {
		words := strings.Fields(component)
		found := match(t, a, &Facts{Components: []Component{{Ecosystem: words[0], Name: words[1], Version: words[2]}}})
		got := each(found, func(f finding.Finding) string { return fmt.Sprint(f.Parameter, " ", f.Confidence, " ", f.Severity) })
		if strings.Join(got, "\n") != want {
			t.Errorf("%s: got %q, want %q", component, got, want)
		}
	}
}

func TestRealAdvisories(t *testing.T) {
	a := install(t, newStore(t), "testdata/osv")
	for component, want := range map[string]string{
		"npm semver 5.7.1": "semver GHSA-c2qf-rxjj-qqgw medium Version 5.7.2 fixes it.", "npm semver 5.7.2": "",
		"npm semver 6.3.0": "semver GHSA-c2qf-rxjj-qqgw medium Version 6.3.1 fixes it.", "npm semver 6.3.1": "",
		"npm semver 7.5.1": "semver GHSA-c2qf-rxjj-qqgw medium Version 7.5.2 fixes it.", "npm semver 7.10.0": "",

		"PyPI Requests 2.3.0": "requests PYSEC-2023-74 medium Version 2.31.0 fixes it.", "PyPI requests 2.2.1": "", "PyPI requests 2.31": "",

		"Go stdlib v1.19.0-rc.1": "stdlib GO-2022-0969 medium Version 1.19.1 fixes it.", "Go stdlib v1.18.6": "",
		"Go golang.org/x/text v0.3.6": "golang.org/x/text GO-2021-0113 medium Version 0.3.7 fixes it.", "Go golang.org/x/net v0.1.0": "",
		"Go golang.org/x/net v0.0.0-20220722155237-a158d28d115b": "golang.org/x/net GO-2022-0969 medium Version 0.0.0-20220906165146-f3363e06e74c fixes it.",
	} {
		words := strings.Fields(component)
		found := match(t, a, &Facts{Components: []Component{{Ecosystem: words[0], Name: words[1], Version: words[2]}}})
		got := each(found, func(f finding.Finding) string {
			return fmt.Sprint(f.Parameter, " ", f.Severity, " ", f.Evidence.Events[1])
		})
		if strings.Join(got, "\n") != want {
			t.Errorf("%s: got %q, want %q", component, got, want)
		}
	}
	if got := a.Date().Format("2006-01-02"); got != "2022-09-12" {
		t.Errorf("the date is %s, want that of the later Go entry", got)
	}
}

func TestImportKeepsOtherEcosystems(t *testing.T) {
	store := newStore(t)
	if _, err := OpenAdvisories(store); !errors.Is(err, ErrNoAdvisories) {
		t.Errorf("without data: %v", err)
	}
	python := export(t, advisory("PYSEC-1", "", "PyPI Web_Kit 2.0"))
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(python))))
	defer server.Close()
	install(t, store, server.URL+"/all.zip")
	install(t, store, export(t, advisory("GHSA-replaced", "", "npm web 2.0.0")))

	folder := filepath.Dir(export(t, advisory("GHSA-shared", "", "npm a 1.0.0", "PyPI a 1", "Go a 1.0.0")))
	loose := advisory("GHSA-new", `"modified":"2025-06-01T00:00:00Z",`, "npm web 2.0.0")
	if err := os.WriteFile(filepath.Join(folder, "new.json"), []byte(loose), 0o600); err != nil {
		t.Fatal(err)
	}
	a := install(t, store, folder)
	expect(t, parameters(match(t, a, &Facts{Components: []Component{
		{Ecosystem: "PyPI", Name: "web.kit", Version: "2.0rc1"}, {Ecosystem: "npm", Name: "web", Version: "1.0.0"}, {Ecosystem: "Go", Name: "a", Version: "v0.1.0"},
	}})), "web-kit PYSEC-1", "web GHSA-new")
	if !a.Covers("PyPI") || a.Covers("Go") || a.Date().Format("2006-01-02") != "2025-01-01" {
		t.Errorf("PyPI %v, Go %v, date %v", a.Covers("PyPI"), a.Covers("Go"), a.Date())
	}
}

func TestFailedImportChangesNothing(t *testing.T) {
	store := newStore(t)
	install(t, store, export(t, advisory("GHSA-kept", "", "npm web 2.0.0")))
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	good := export(t, advisory("GHSA-new", "", "npm web 2.0.0"))
	for source, want := range map[string]string{
		export(t, "{"):  `"0.json" is not an OSV advisory`,
		export(t, "{}"): `lacks "id"`,
		export(t, advisory("A", "", "Maven a 1")): "not an OSV export",
		"advisories_test.go":                      "not a valid zip",
		"absent.zip":                              "absent.zip",
		strings.Replace(server.URL, "//", "//me:hidden@", 1) + "/?hidden": "status 404",
	} {
		err := InstallAdvisories(t.Context(), store, []string{good, source}, nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") || fault.IsInput(err) == (want == "status 404") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	expect(t, parameters(match(t, install(t, store), run(t, npmTarget()))), "web GHSA-kept")
}

func TestDamagedAdvisories(t *testing.T) {
	store := newStore(t)
	if err := InstallAdvisories(t.Context(), store, []string{export(t, advisory("A", "", "npm web 2.0.0"))}, nil); err != nil {
		t.Fatal(err)
	}
	name := filepath.Join(advisoryDir(store), "npm.table")
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	for _, damaged := range [][]byte{nil, content[:len(content)-1], content[10:], append([]byte("?"), content[1:]...)} {
		if err := os.WriteFile(name, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		a, err := OpenAdvisories(store)
		if err == nil {
			_, err = a.Match(run(t, npmTarget()))
			err = errors.Join(err, a.Close())
		}
		if err == nil || !strings.Contains(err.Error(), "proofcell setup") || errors.Is(err, ErrNoAdvisories) {
			t.Errorf("got %v", err)
		}
	}
}

func BenchmarkMatch(b *testing.B) {
	var entries []string
	facts := &Facts{}
	for i := range 220_000 {
		entries = append(entries, advisory(fmt.Sprint("MAL-", i), "", fmt.Sprintf("npm p%d 2.0.0", i)))
		if i%440 == 0 {
			facts.Components = append(facts.Components, Component{Ecosystem: "npm", Name: fmt.Sprint("p", i), Version: "1.0.0"})
		}
	}
	a := install(b, newStore(b), export(b, entries...))
	for b.Loop() {
		if found := match(b, a, facts); len(found) != 500 {
			b.Fatalf("got %d findings", len(found))
		}
	}
}
