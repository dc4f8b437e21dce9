package secret

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
)

func variables(t testing.TB, pairs ...string) []Variable {
	t.Helper()
	parsed, err := ParseVariables(pairs...)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestSplitWithholdsTheSecretsInArguments(t *testing.T) {
	for given, want := range map[string]string{
		"--api-key|hunter2":                       "--api-key|{withheld}",
		"--token=ghp_hunter2|--stdio":             "--token=ghp_{withheld}|--stdio",
		"-phunter2":                               "-p{withheld}",
		"-u|app:hunter2":                          "-u|app:{withheld}",
		"postgresql://app:hunter2@db.example/app": "postgresql://app:{withheld}@db.example/app",
		"sqlite:///a.db?key=hunter2":              "sqlite:///a.db?key={withheld}",
		"--header|Authorization: Bearer hunter2":  "--header|Authorization: Bearer {withheld}",
		`--config|{"a": 1, "apiKey": "hunter2"}`:  `--config|{"a": 1, "apiKey": "{withheld}"}`,
		"/data/qZx7Lm2Rv9TbW4nK/a.json":           "/data/{withheld}/a.json",
		"--token|hunter2|--again|x-hunter2":       "--token|{withheld}|--again|x-{withheld}",
	} {
		args := strings.Split(given, "|")
		l := Split(Parts{Args: args})
		if got := strings.Join(l.Args(), "|"); got != want || !l.Private() || !slices.Equal(l.RevealArgs(), args) {
			t.Errorf("%s is shown as %s, want %s; the server gets %q", given, got, want, l.RevealArgs())
		}
	}
}

func TestSplitSparesSettings(t *testing.T) {
	given := Parts{
		Command: []string{"./bin/qZx7Lm2Rv9TbW4nK", "dist/index-qZx7Lm2Rv9TbW4nK.js"},
		Args: strings.Fields(`{dir} {db} --api-key {secret} --key=sk_test_{secret} postgresql://app:{secret}@db.example/app
			--port 8080 -p 80 --no-auth --max-tokens 9 --token-file /run/token.txt /workspace/docs --user app`),
		Settings:  []string{"MODE=full", "API_URL=https://api.example/v4"},
		Variables: variables(t, "KEY={secret}", "EMPTY=", "STRIPE=sk_test_{secret}"),
	}
	l := Split(given)
	want := slices.Concat(given.Settings, []string{"KEY={secret}", "EMPTY=", "STRIPE=sk_test_{secret}"}, given.Command, given.Args)
	if l.String() != strings.Join(want, " ") || l.Private() || l.Incomplete() || l.Redactor() != nil {
		t.Errorf("got %s", l)
	}
}

func TestSplitFindsASecretAcrossParts(t *testing.T) {
	l := Split(Parts{
		Command:   []string{"node", "server.js", "--x", "hunter2", "--password"},
		Args:      []string{"swordfish"},
		Settings:  []string{"DSN=redis://:opensesame@cache.example"},
		Variables: variables(t, "TOKEN=hunter2"),
	})
	const want = "DSN=redis://:{withheld}@cache.example TOKEN node server.js --x {withheld} --password {withheld}"
	if l.String() != want {
		t.Errorf("got  %s\nwant %s", l, want)
	}
	resolved := append([]string{"/usr/bin/node"}, l.Command()[1:]...)
	if got := strings.Join(l.RevealCommand(resolved), " "); got != "/usr/bin/node server.js --x hunter2 --password" {
		t.Errorf("the server is started as %s", got)
	}
	if !Split(Parts{Args: l.Args()}).Incomplete() {
		t.Error("a launch that was made from the public form passes for complete")
	}
}

func TestWith(t *testing.T) {
	below := Split(Parts{Command: []string{"a"}, Args: []string{"--token"}, Variables: variables(t, "A=first", "B=kept")})
	l := below.With(Split(Parts{Args: []string{"hunter2"}, Settings: []string{"A=2"}}))
	if l.String() != "A=2 B a --token {withheld}" || !slices.Equal(l.RevealEnv(), []string{"A=2", "B=kept"}) {
		t.Errorf("got %s with %q", l, l.RevealEnv())
	}
}

func TestASecretCannotBePrintedOrStored(t *testing.T) {
	const text = "hunter2"
	l := Split(Parts{Args: []string{"--token", text}, Variables: variables(t, "KEY="+text)})
	type hidden struct {
		value  Value
		launch Launch
	}
	for _, v := range []any{Of(text), l, &l, l.Variables(), hidden{Of(text), l}, l.Redactor()} {
		var out strings.Builder
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x"} {
			fmt.Fprintf(&out, verb, v)
		}
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "v", v)
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "v", v)
		if strings.Contains(out.String(), text) || strings.Contains(out.String(), fmt.Sprintf("%x", text)) {
			t.Errorf("a %T shows it: %s", v, &out)
		}
	}
	for _, v := range []any{Of(text), l, l.Variables()} {
		if data, err := json.Marshal(v); err == nil {
			t.Errorf("a %T is stored as %s", v, data)
		}
	}
}

func TestIsSetting(t *testing.T) {
	for want, pairs := range map[bool]string{
		true: `SHOP_MODE=full LOG_LEVEL=debug ENABLE_SHELL=always RETRIES=3 X=true API_URL=https://api.example/v4
			PORT=8080 NOTES={dir} KEY={secret} AWS_REGION=eu-west-1 GITHUB_TOOLSETS=repos,issues`,
		false: `ACME=swordfish CODE=4711 DB_USER=admin CLIENT_ID=abc SLACK_WEBHOOK_URL=https://hooks.example/a/b
			OPTIONS={"a":"b"} PIN=12 FROM_FILE=swordfish`,
	} {
		for pair := range strings.FieldsSeq(pairs) {
			if name, value, _ := strings.Cut(pair, "="); IsSetting(name, value) != want {
				t.Errorf("%s: want %v", pair, want)
			}
		}
	}
}

func TestAddress(t *testing.T) {
	for given, want := range map[string]string{
		"https://app:hunter2@forge.example/a":   "https://forge.example/a",
		"https://forge.example/a?token=hunter2": "https://forge.example/a?{withheld}",
		"app:hunter2@registry.example/a":        "{withheld}@registry.example/a",
		"node:20@sha256:0f":                     "node:20@sha256:0f",
		"db.example:5432":                       "db.example:5432",
	} {
		if got := Address(given); got != want {
			t.Errorf("%s is shown as %s, want %s", given, got, want)
		}
	}
}
