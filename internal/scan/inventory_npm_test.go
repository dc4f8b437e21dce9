package scan

import "testing"

// pnpm, and Bun in a monorepo, keep each package in a store, beside links to those that it needs.
func TestNPMPackagesBehindLinks(t *testing.T) {
	for _, store := range []string{".pnpm", ".bun"} {
		in := "node_modules/" + store + "/"
		own := in + "@acme+server@1.0.0/node_modules/@acme/server"
		facts := run(t, Input{Own: own, Ecosystem: "npm", Name: "@acme/server", Version: "1.0.0", Files: filesOf(
			"node_modules/@acme/server", "-> ../"+store+"/@acme+server@1.0.0/node_modules/@acme/server",
			own+"/package.json", `{"name":"@acme/server","version":"1.0.0","dependencies":{"web":"1","util":"2"}}`,
			own+"/a.js", "eval(a)",
			in+"@acme+server@1.0.0/node_modules/web", "-> ../../web@1.0.0/node_modules/web",
			in+"@acme+server@1.0.0/node_modules/util", "-> ../../util@2.0.0/node_modules/util",
			in+"web@1.0.0/node_modules/web/package.json", `{"name":"web","version":"1.0.0","dependencies":{"util":"1"}}`,
			in+"web@1.0.0/node_modules/util", "-> ../../util@1.0.0/node_modules/util",
			in+"node_modules/util", "-> ../util@2.0.0/node_modules/util",
			in+"util@1.0.0/node_modules/util/package.json", `{"name":"util","version":"1.0.0"}`,
			in+"util@2.0.0/node_modules/util/package.json", `{"name":"util","version":"2.0.0"}`,
		)})
		expect(t, describeAll(facts),
			`pkg:npm/%40acme/server@1.0.0 [] [pkg:npm/util@2.0.0 pkg:npm/web@1.0.0] via "" line 0`,
			`pkg:npm/util@1.0.0 [] [] via "web" line 1`,
			`pkg:npm/util@2.0.0 [] [] via "" line 1`,
			`pkg:npm/web@1.0.0 [] [pkg:npm/util@1.0.0] via "" line 1`)
		expect(t, parameters(facts.Findings), "a.js eval")
	}
}
