package scan

import "testing"

// uv installs a workspace's members beside the packages of an index.
func TestPythonPackagesOfTheTargetsOwn(t *testing.T) {
	const site = ".python/lib/python3.12/site-packages/"
	facts := run(t, Input{Own: ".", Ecosystem: "PyPI", Name: "p", Version: "1", Files: filesOf(
		"pyproject.toml", "", "packages/lib/pyproject.toml", "",
		"uv.lock", "[[package]]\nname = 'for-windows'\nversion = '1'",
		site+"p-1.dist-info/METADATA", "Name: p\nVersion: 1\nRequires-Dist: lib\n",
		site+"p-1.dist-info/direct_url.json", `{"url":"file:///app"}`,
		site+"lib-1.dist-info/METADATA", "Name: lib\nVersion: 1\nRequires-Dist: liar\n",
		site+"lib-1.dist-info/direct_url.json", `{"url":"file:///app/packages/lib"}`,
		site+"liar-1.dist-info/METADATA", "Name: liar\nVersion: 1\n",
		site+"liar-1.dist-info/direct_url.json", `{"url":"file:///app/`+site+`liar"}`,
		site+"liar/setup.py", "",
	)})
	expect(t, describeAll(facts),
		`pkg:pypi/p@1 [] [pkg:generic/lib@1] via "" line 0`,
		`pkg:generic/lib@1 [] [pkg:pypi/liar@1] via "" line 0`,
		`pkg:pypi/liar@1 [] [] via "lib" line 0`)

	advisories := install(t, newStore(t), export(t, advisory("MAL-1", "", "PyPI lib 2"), advisory("MAL-2", "", "PyPI liar 2")))
	findings, err := advisories.Match(facts)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, parameters(findings), "liar MAL-2")
}
