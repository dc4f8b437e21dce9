package clientconfig

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAVariableThatIsNotPlainlyASettingIsPrivate(t *testing.T) {
	e := mapped(t.TempDir(), "npx a", nil, map[string]string{
		"ACME": "swordfish", "API_KEY": "hunter2", "FROM_HOST": "${env:ORG}", "SHOP_MODE": "full",
	})
	launch := e.Launch()
	if want := "API_KEY={secret} FROM_HOST=example SHOP_MODE=full ACME"; launch.String() != want {
		t.Errorf("the launch shows as %s, want %s", launch, want)
	}
	// It may as well be a setting that switches tools on, so the server gets it.
	if !slices.Contains(launch.RevealEnv(), "ACME=swordfish") || strings.Contains(fmt.Sprintf("%+v", e), "swordfish") {
		t.Errorf("the server gets %q from %+v", launch.RevealEnv(), e)
	}

	listed, err := ParseServerJSON([]byte(`{"name":"a","packages":[{"registryType":"npm","identifier":"a",
		"environmentVariables":[{"name":"ACME","default":"swordfish"}]}]}`))
	if err != nil || listed.Launch().String() != "ACME=swordfish" {
		t.Errorf("a registry's default is not public: %+v, %v", listed, err)
	}
}

func TestStandIns(t *testing.T) {
	for _, tt := range []struct{ command, kept, args, standIns string }{
		{"npx a --port 80 {dir} ${M:-fast}", "", "--port 80 {dir} fast", "[]"},
		{"env KEY=k PORT=${env:P} npx a --token t", "", "--token {secret}", "[{Argument 2, after --token  } {The variable KEY KEY } {The variable PORT PORT }]"},
		{"npx a /srv/notes ./b.db", "", "{dir} {db}", "[{Argument 1  /srv/notes} {Argument 2  /project/b.db}]"},
		{"npx a /srv/notes sqlite:///b.db", "/project/b.db", "{dir} sqlite:////project/b.db", "[{Argument 1  /srv/notes}]"},
		{"docker run -v /srv/notes:/data a", "", "", "[{A mount  /data}]"},
		{"docker run -v /srv/notes:/data a /data", "/data", "/data", "[]"},
	} {
		e := mapped("/project", tt.command, nil, nil).KeepingPaths(func(path string) bool { return path == tt.kept })
		if strings.Join(e.Args, " ") != tt.args || fmt.Sprint(e.StandIns) != tt.standIns {
			t.Errorf("%s: got %q with %v", tt.command, e.Args, e.StandIns)
		}
	}
}
