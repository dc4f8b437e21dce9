package clientconfig

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"proofcell/internal/launcher"
)

type texts = map[string]string

func TestNodeLaunchersKeepWhatChoosesVersions(t *testing.T) {
	const corp = "https://packages.corp.example/npm/"
	for line, want := range map[string]launcher.Node{
		"npx -y --loglevel error --no-fund --node-options=--no-warnings a": {Client: "npm"},
		"pnpx a":        {Client: "pnpm"},
		"yarn dlx -q a": {Client: "yarn"},
		"bunx --bun a":  {Client: "bun", OnBun: true},

		"npx --registry https://me:hunter2@packages.corp.example/npm/?k=v a": {Client: "npm", Registries: texts{"": corp}},

		"npm exec a --@s:registry=" + corp + " -- x":       {Client: "npm", Registries: texts{"@s": corp}},
		"NPM_CONFIG_REGISTRY=" + corp + " bunx a":          {Client: "bun", Registries: texts{"": corp}},
		"YARN_NPM_REGISTRY_SERVER=" + corp + " yarn dlx a": {Client: "yarn", Registries: texts{"": corp}},
		"YARN_NPM_REGISTRY_SERVER=" + corp + " npx a":      {Client: "npm"},
		"npx a --registry " + corp:                         {Client: "npm"},

		"npm_config_before=2020-01-01 npx --min-release-age 7 a": {Client: "npm", Options: texts{"min-release-age": "7"}},
		"npx --before 2025-01-02T03:04:05Z --legacy-peer-deps a": {
			Client: "npm", Options: texts{"before": "2025-01-02T03:04:05Z", "legacy-peer-deps": "true"},
		},
		"npx --omit=optional --omit peer a":          {Client: "npm", Options: texts{"omit": "optional\npeer\n"}},
		"pnpm --config.minimum-release-age=60 dlx a": {Client: "pnpm", Options: texts{"minimum-release-age": "60"}},
		"npx -p zod@3 -p a -p @s/b a":                {Client: "npm", Packages: []string{"zod@3", "@s/b"}},
	} {
		e := mapped(t.TempDir(), line, nil, nil)
		if diff := cmp.Diff(want, e.Launcher.Node); diff != "" || e.Target != "npm:a" {
			t.Errorf("%s gives %q %s\n%s", line, e.Target, e.Unauditable, diff)
		}
		if len(want.Registries)+len(want.Options) > 0 && len(e.Changes) > 0 {
			t.Errorf("%s: what was followed is said to be changed: %q", line, e.Changes)
		}
	}
}

func TestNodeSettingsThatCannotBeFollowed(t *testing.T) {
	for line, want := range map[string]string{
		"npx --userconfig /a/npmrc a":          "option --userconfig may change what runs",
		"npx --node-options=--require=a a":     "option --node-options may change",
		"npx --reg https://r.example a":        "option --reg may change",
		"npx --offline a":                      "option --offline may change",
		"NPM_CONFIG_USERCONFIG=/a/npmrc npx a": "variable NPM_CONFIG_USERCONFIG may change",
		"npx --before ${env:DATE} a":           "setting before is not plain",
		"npx -p a -p github:o/r a":             "a further package",
		"pnpm exec a":                          "a project's script",
	} {
		if e := mapped(t.TempDir(), line, nil, nil); e.Target != "" || !strings.Contains(e.Unauditable, want) {
			t.Errorf("%s: got %+v, want a refusal with %q", line, e, want)
		}
	}
}

func TestNPXInAProject(t *testing.T) {
	project := realPath(t.TempDir())
	write(t, filepath.Join(project, "package.json"), "{}")
	write(t, filepath.Join(project, "node_modules/a/package.json"), `{"version":"1.2.0"}`)
	write(t, filepath.Join(project, ".npmrc"), "\ufeff@s:registry=https://r.example/\r\n//r.example/:_authToken=hunter2\r\n")

	want := launcher.Node{Client: "npm", Registries: texts{"@s": "https://r.example/"}}
	if diff := cmp.Diff(want, mapped(project, "npx @s/b", nil, nil).Launcher.Node); diff != "" {
		t.Error(diff)
	}
	write(t, filepath.Join(project, "pnpm-workspace.yaml"), "overrides: {a: 1}\nminimumReleaseAge: 60\nminimumReleaseAgeExclude: ['@s/*']")
	write(t, filepath.Join(project, "bunfig.toml"), "[install]\nminimumReleaseAge = 60")
	write(t, filepath.Join(project, ".yarnrc.yml"), "npmScopes: {s: {npmRegistryServer: 'https://r.example'}}")
	for line, want := range map[string]texts{
		"pnpm dlx b": {"minimum-release-age": "60", "minimum-release-age-exclude": "@s/*\n"},
		"bunx b":     {"minimum-release-age": "60"},
	} {
		if diff := cmp.Diff(want, mapped(project, line, nil, nil).Launcher.Node.Options); diff != "" {
			t.Errorf("%s: %s", line, diff)
		}
	}
	if e := mapped(project, "yarn dlx b", nil, nil); !strings.Contains(e.Unauditable, "has npmScopes") {
		t.Errorf("got %+v, want a refusal", e)
	}
	for line, installed := range map[string]bool{
		"npx a": true, "npx a@^1": true, "bunx a@1.2.0": true, "npx a@2": false, "npx a@latest": false, "pnpm dlx a": false,
	} {
		if e := mapped(project, line, nil, nil); strings.Contains(e.Unauditable, "the project has installed") != installed {
			t.Errorf("%s: got %+v", line, e)
		}
	}
}

func TestNPXStartsAProgramOfTheProjectBeforeAPackage(t *testing.T) {
	monorepo := realPath(t.TempDir())
	project := filepath.Join(monorepo, "app")
	write(t, filepath.Join(monorepo, "node_modules/.bin/hoisted"), "")
	write(t, filepath.Join(project, "package.json"), `{"name":"@s/own","bin":"cli.js"}`)
	for line, local := range map[string]bool{
		"npx -y own": true, "npx hoisted": true, "bunx hoisted": true,
		"npx own@latest": false, "npx @s/own": false, "npx -p other hoisted": false, "pnpm dlx own": false, "npx other": false,
	} {
		if e := mapped(project, line, nil, nil); strings.Contains(e.Unauditable, "the project has installed") != local {
			t.Errorf("%s: got %+v", line, e)
		}
	}
}
