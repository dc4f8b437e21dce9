package mcpb

import (
	"strings"
	"testing"
)

func TestLaunch(t *testing.T) {
	for server, want := range map[string]string{
		`{"entry_point":"bin/x"}`: "./bin/x",
		`{"entry_point":"s.py","mcp_config":{"command":"uv","args":["run","--directory","${__dirname}","s.py","-v"]}}`:                   "python3 ./s.py -v",
		`{"mcp_config":{"command":"a.exe","args":["1"],"env":{"A":"1"},"platform_overrides":{"linux":{"command":"${__dirname}${/}a"}}}}`: "/app/a 1 A=1",
		`{"mcp_config":{"command":"a","args":["${user_config.db}"],"env":{"A":"${user_config.absent}","B":"${user_config.port}"}}}`:      "a /home/a.db B=1024",
	} {
		m, err := Parse([]byte(`{"server":` + server + `,"user_config":{"db":{"type":"file","default":"${HOME}/a.db"},"port":{"type":"number","required":true,"min":1024}}}`))
		if err != nil {
			t.Fatal(err)
		}
		argv, env := m.Launch("/app", "/home")
		if got := strings.Join(append(argv, env...), " "); got != want {
			t.Errorf("%s starts with %q, want %q", server, got, want)
		}
	}
}

func TestALaunchThatWouldSwellIsRefused(t *testing.T) {
	for _, server := range []string{
		`{"entry_point":"TEXT"}`, `{"mcp_config":{"command":"TEXT"}}`, `{"mcp_config":{"command":"a","args":["TEXT"]}}`,
		`{"mcp_config":{"command":"a","platform_overrides":{"linux":{"env":{"A":"TEXT"}}}}}`,
	} {
		manifest := `{"server":` + strings.Replace(server, "TEXT", strings.Repeat("${user_config.a}", 5000), 1) + `}`
		if _, err := Parse([]byte(manifest)); err == nil || !strings.Contains(err.Error(), "over the limit of 65536 bytes") {
			t.Errorf("%s gives %v", server, err)
		}
	}
}
