package client

import (
	"fmt"
	"strings"
	"testing"
)

type files map[string]string

func (f files) project() Project {
	p := Project{Texts: map[string][]byte{}}
	for name, text := range f {
		p.Texts[name] = []byte(text)
	}
	p.IsFile = func(name string) bool { return p.Texts[name] != nil }
	return p
}

func TestClients(t *testing.T) {
	const nine = "lockfileVersion: '9.0'\r\n"
	for _, c := range []struct {
		files files
		want  string
	}{
		{files{}, "npm *"},
		{files{npmLock: "", "package.json": `{"resolutions":{}}`}, "npm *"},
		{files{"package.json": `{"resolutions":{}}`}, "yarn 1 classic"},
		{files{"package.json": `{"resolutions":{},"overrides":{}}`}, "npm *"},
		{files{npmLock: "", "package.json": `{"packageManager":"pnpm@9.1.0+sha512.ab"}`}, "pnpm 9.1.0"},
		{files{"package.json": `{"devEngines":{"packageManager":{"name":"bun","version":"^1.2"}}}`}, "bun ^1.2"},
		{files{pnpmLock: "lockfileVersion: 5.4\n", "package.json": `{"devEngines":{"packageManager":[{"name":"pnpm"}]}}`}, "pnpm 7"},
		{files{pnpmLock: nine}, "pnpm >=9"},
		{files{pnpmLock: nine, "package.json": `{"pnpm":{"overrides":{}}}`}, "pnpm >=9 <11"},
		{files{pnpmLock: nine, PNPMWorkspace: "overrides: {}"}, "pnpm >=10.5"},
		{files{yarnLock: "# yarn lockfile v1\n", berryRC: ""}, "yarn 1 classic"},
		{files{yarnLock: "__metadata:\r\n  version: 6\r\n"}, "yarn 3"},
		{files{yarnLock: "__metadata:\n  version: 8\n"}, "yarn >=4"},
		{files{yarnLock: "", classicRC: `yarn-path "./y/yarn-1.22.4.js"`, "y/yarn-1.22.4.js": ""}, "yarn 1.22.4 classic y/yarn-1.22.4.js"},
		{files{BunBinaryLock: "", yarnLock: "# yarn lockfile v1\n# bun ./bun.lockb --hash: 1\n"}, "bun >=1.1.39"},
		{files{npmLock: "", pnpmLock: nine}, "npm *, pnpm >=9"},
		{files{berryRC: "yarnPath: /usr/bin/id"}, `its settings name the Yarn at "/usr/bin/id", which is no file of the target`},
		{
			files{"package.json": `{"packageManager":"yarn@https://a.example/y.js"}`},
			`its package manager "yarn@https://a.example/y.js" is no version of npm, pnpm, Yarn or Bun`,
		},
	} {
		clients, err := c.files.project().Clients()
		var got []string
		for _, client := range clients {
			text := client.Name + " " + client.Versions
			if client.Classic {
				text += " classic"
			}
			got = append(got, strings.TrimSpace(text+" "+client.Script))
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%v gives %q, want %q", c.files, got, c.want)
		}
	}
}

func TestOnlyWhatChoosesVersionsReachesACell(t *testing.T) {
	const address, secret = "https://r.example/npm", "hunter2"
	project := files{
		npmRC:         "@a:registry=" + address + "\n//r.example/:_authToken=" + secret + "\nnode-options=-r ./x\nbefore=2025-01-01\nhoist-pattern[]=*x*\n",
		classicRC:     "\"@b:registry\" \"" + address + "\"\r\n\"--install.ignore-optional\" true\r\n_password " + secret,
		berryRC:       "npmScopes: {c: {npmRegistryServer: '" + address + "', npmAuthToken: " + secret + "}}\ncatalog: {x: 1.10} # " + secret,
		PNPMWorkspace: "registries: {'" + address + "': {scopes: ['@d']}}\nstoreDir: /" + secret + "\noverrides: {x: 1.10}",
		bunfig:        "[install]\nlinker = 'isolated'\n[install.security]\nscanner = './x'\n[install.scopes]\ne = {url = '" + address + "', token = '" + secret + "'}",
	}.project()
	for client, want := range map[Client]string{
		Named("npm"):   `map[@a:%[1]s] map[".npmrc":"before=\"2025-01-01\"\n"]`,
		Named("yarn"):  `map[@a:%[1]s @b:%[1]s] map[".npmrc":"ignore-optional=\"true\"\n"]`,
		{Name: "yarn"}: `map[@c:%[1]s] map[".npmrc":"" ".yarnrc.yml":"catalog: {x: 1.10}\n"]`,
		Named("pnpm"):  `map[@a:%[1]s @d:%[1]s] map[".npmrc":"hoist-pattern[]=\"*x*\"\n" "pnpm-workspace.yaml":"overrides: {x: 1.10}\n"]`,
		Named("bun"):   `map[@a:%[1]s @e:%[1]s] map[".npmrc":"" "bunfig.toml":"[install]\n  linker = \"isolated\"\n"]`,
	} {
		config, err := client.ProjectConfig(project)
		if err != nil {
			t.Fatal(err)
		}
		given, err := client.Files(config, project)
		got := fmt.Sprintf("%v %q", config.Registries, given)
		if want = fmt.Sprintf(want, address); got != want || err != nil || len(config.Logins) > 0 {
			t.Errorf("%v gets\n%s (%v, logins %v), want\n%s", client, got, err, config.Logins, want)
		}
	}

	_, err := Client{Name: "yarn"}.ProjectConfig(files{berryRC: "\nnpmScopes: " + secret}.project())
	if err == nil || strings.Contains(err.Error(), secret) || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("got %v for a broken file, want its line and none of its text", err)
	}
}

func TestAnAddressMovesOnlyIfItsContentCannotDiffer(t *testing.T) {
	hash := "sha512-" + strings.Repeat("A", 86) + "=="
	formats := map[string]string{
		npmLock:  `{"packages":{"node_modules/@s/a":{"resolved":"%s","integrity":"%s"}}}`,
		pnpmLock: "packages:\n  '@s/a@1.0.0':\n    resolution: {tarball: %s, integrity: '%s'}\n",
		yarnLock: "\"@s/a@1\":\r\n  version \"1.0.0\"\r\n  resolved \"%s\"\r\n  integrity \"%s\"\r\n",
		BunLock:  `{"packages":{"@s/a":["@s/a@1.0.0","%s",{},"%s"],},}`,
	}
	for name, format := range formats {
		for _, c := range []struct {
			host, integrity string
			moves, hashed   bool
		}{
			{"far.example", hash, true, true},
			{"far.example", "", false, false},
			{"far.example", hash + " " + strings.Replace(hash, "A", "B", 1), false, false},
			{"own.example", "", true, false},
		} {
			r := Relocator{Proxy: "http://proxy", Hashed: map[string]bool{}}
			r.Serves = func(name, address string) bool { return name == "@s/a" && strings.Contains(address, "own.example") }
			got := r.Relocate(name, fmt.Appendf(nil, format, "https://"+c.host+"/npm/@s/a/-/a-1.0.0.tgz", c.integrity))
			if strings.Contains(string(got), c.host) == c.moves || r.Hashed["/@s/a/-/a-1.0.0.tgz"] != c.hashed {
				t.Errorf("%s with %+v became %s, and these are hashed: %v", name, c, got, r.Hashed)
			}
		}
	}
}

func FuzzProject(f *testing.F) {
	f.Add("a@1:\n  resolved \"https://a.example/a/-/a-1.tgz#0\"\n")
	f.Add(`{"packages":{"a":["a@1","https://a.example/",{},""]},"packageManager":"yarn@1"}`)
	f.Add("plugins: [a, {path: b}]\nregistries: {a: {scopes: [b]}}\n")
	f.Fuzz(func(t *testing.T, text string) {
		project := files{"package.json": text}
		r := Relocator{Hashed: map[string]bool{}, Serves: func(string, string) bool { return false }}
		for _, name := range append(LockFiles(), SettingsFiles...) {
			project[name] = text
			r.Relocate(name, []byte(text))
		}
		clients, _ := project.project().Clients()
		for _, client := range clients {
			if config, err := client.ProjectConfig(project.project()); err == nil && len(config.Logins) > 0 {
				t.Errorf("a project gave logins: %v", config.Logins)
			}
		}
	})
}
