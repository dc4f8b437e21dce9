package clientconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// envProject makes a home with a project and a neighbour of it, and returns the home.
func envProject(t *testing.T) string {
	t.Helper()
	home := realPath(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("HOST_MODE", "PLANTED")
	for name, text := range map[string]string{
		"p/a.js":        "",
		"p/a.py":        "",
		"p/one.env":     "\ufeff# a comment\r\nexport MODE=\"one\" # why\r\nAPI_TOKEN=PLANTED\r\n",
		"p/two.env":     "MODE=two\nLOG_LEVEL=debug",
		"p/sub/two.env": "MODE=sub",
		"p/refers.env":  "MODE=${HOST_MODE:-plain}",
		"p/engine.env":  "MODE=\"quoted\"\nLOG_LEVEL\n",
		"p/broken.env":  "MODE='PLANTED",
		"other/x.env":   "MODE=PLANTED",
		"x.env":         "MODE=PLANTED",
	} {
		write(t, filepath.Join(home, name), text)
	}
	for link, to := range map[string]string{"p/out.env": "../other/x.env", "p/out": "../other", "p/in.env": "two.env"} {
		if err := os.Symlink(to, filepath.Join(home, link)); err != nil {
			t.Skip(err)
		}
	}
	return home
}

// expectEnv compares the variables of a config's one entry, or else a part of why it cannot be audited.
func expectEnv(t *testing.T, file, config, want string) {
	t.Helper()
	entries, err := Read(write(t, file, config))
	if err != nil {
		t.Fatal(err)
	}
	expectEntryEnv(t, config, entries[0], want)
}

func expectEntryEnv(t *testing.T, what string, e Entry, want string) {
	t.Helper()
	matches := e.Unauditable == "" && strings.Join(e.Env, " ") == want
	if refusal, ok := strings.CutPrefix(want, "refused: "); ok {
		matches = strings.Contains(e.Unauditable, refusal)
	}
	if !matches || strings.Contains(fmt.Sprint(e), "PLANTED") {
		t.Errorf("%s\n got %+v\nwant %s", what, e, want)
	}
}

const outside = "refused: not inside the config's own project"

func TestEnvFiles(t *testing.T) {
	home := envProject(t)
	const node, two = `"command":"node a.js",`, "LOG_LEVEL=debug MODE=two"
	for settings, want := range map[string]string{
		node + `"envFile":"${workspaceFolder}/one.env"`:                    "API_TOKEN={secret} MODE=one",
		node + `"envFile":"two.env","env":{"MODE":"own","LOG_LEVEL":null}`: "MODE=own",
		node + `"envFile":"in.env"`:                                        two,
		node + `"envFile":"refers.env"`:                                    "MODE=plain",

		`"command":"node --env-file=one.env --env-file two.env a.js"`:       two + " API_TOKEN={secret}",
		`"command":"node --env-file two.env a.js","env":{"MODE":"own"}`:     "MODE=own LOG_LEVEL=debug",
		`"command":"node --env-file two.env ../a.js","cwd":"sub"`:           "MODE=sub",
		`"command":"node --env-file-if-exists=absent.env a.js"`:             "",
		`"command":"uv run --env-file two.env a.py"`:                        two,
		`"command":"uv run --env-file two.env --directory sub ../a.py"`:     "MODE=sub",
		`"command":"uv run --env-file two.env --no-env-file a.py"`:          "",
		`"command":"uvx --env-file two.env a"`:                              two,
		`"command":"uv run a.py","env":{"UV_ENV_FILE":"two.env"}`:           two,
		`"command":"docker run -e MODE=own --env-file two.env a"`:           "MODE=own LOG_LEVEL=debug",
		`"command":"docker run --env-file engine.env a","envFile":"in.env"`: `MODE="quoted" LOG_LEVEL=debug`,

		node + `"envFile":"absent.env"`:                       "refused: not on this host",
		node + `"envFile":"broken.env"`:                       "refused: not NAME=VALUE",
		node + `"envFile":"sub"`:                              "refused: not readable text",
		node + `"envFile":["two.env"]`:                        "refused: not a string",
		node + `"envFile":"../other/x.env"`:                   outside,
		node + `"envFile":"~/x.env"`:                          outside,
		node + `"envFile":"out.env"`:                          outside,
		node + `"envFile":"out/x.env"`:                        outside,
		node + `"envFile":"${env:FOLDER}/two.env"`:            outside,
		`"command":"node --env-file-if-exists=out.env a.js"`:  outside,
		`"command":"uvx --env-file x.env a","cwd":"../other"`: outside,
		`"command":"docker run --env-file out.env a"`:         outside,
	} {
		expectEnv(t, filepath.Join(home, "p/.vscode/mcp.json"), `{"servers":{"s":{`+settings+`}}}`, want)
	}
}

func TestAConfigCannotChooseItsProject(t *testing.T) {
	home := envProject(t)
	inProject := func(dir, file string) string {
		return fmt.Sprintf(`{"projects":{%q:{"mcpServers":{"s":{"command":"uvx --env-file %s a"}}}}}`, filepath.Join(home, dir), file)
	}
	expectEnv(t, filepath.Join(home, ".claude.json"), inProject("p/sub", "two.env"), "MODE=sub")
	expectEnv(t, filepath.Join(home, "p/.mcp.json"), inProject("other", "x.env"), outside)
	expectEnv(t, filepath.Join(home, ".cursor/mcp.json"), `{"mcpServers":{"s":{"command":"npx a","envFile":"x.env"}}}`, outside)
	expectEnv(t, filepath.Join(home, "p/server.json"), `{"name":"com.example/a","packages":[{"registryType":"pypi","identifier":"a",`+
		`"runtimeArguments":[{"type":"named","name":"--env-file","value":"`+filepath.ToSlash(home)+`/x.env"}]}]}`, outside)
}

func TestAFoldersOwnEnvFile(t *testing.T) {
	home := envProject(t)
	dir := filepath.Join(home, "p")
	write(t, filepath.Join(dir, ".env"), "MODE=full\nLOG_LEVEL=debug\nAPI_TOKEN=PLANTED")
	expectEntryEnv(t, "a server that does not load it", Folder(dir, nil), "")

	write(t, filepath.Join(dir, "package.json"), `{"dependencies":{"dotenv":"16"}}`)
	expectEntryEnv(t, "a server that loads it", Folder(dir, []string{"LOG_LEVEL"}), "API_TOKEN={secret} MODE=full")
	expectEnv(t, filepath.Join(dir, ".mcp.json"), `{"mcpServers":{"s":{"command":"node a.js","env":{"MODE":"own"}}}}`,
		"MODE=own API_TOKEN={secret} LOG_LEVEL=debug")

	if err := os.Rename(filepath.Join(dir, "out.env"), filepath.Join(dir, ".env")); err != nil {
		t.Fatal(err)
	}
	expectEntryEnv(t, "a link", Folder(dir, nil), "refused: a link out of its folder")
}
