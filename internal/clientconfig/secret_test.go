package clientconfig

import (
	"fmt"
	"strings"
	"testing"
)

func checkGone(t *testing.T, form, secret string, e Entry) {
	t.Helper()
	if shown := fmt.Sprintf("%+v", e); strings.Contains(shown, secret) || len(e.Changes) == 0 && e.Unauditable == "" {
		t.Errorf("%s: %s", form, shown)
	}
}

func TestNoNamedSecretSurvives(t *testing.T) {
	const secret = "hunter2"
	plant := strings.NewReplacer("§", secret).Replace
	for _, form := range []string{
		"--token|§", "--api-key=§", "--password|-§", "-k|§", "-p§", "--header|Authorization: Bearer §", "-H|X-Own:§",
		"--headers|Authorization|§", "apiKey=§", `--config|{"a":{"apiKey":"§"}}`, `{"headers":{"X":"§"}}`, `{"args":["--token","§"]}`,
		`{"url":"redis://:§@h"}`, `{token: '§'}`, "postgres://u:a@b/§@h/d", "mysql://u:a#§@h", "https://§@h/", "https://h/?a=1&api_key=§",
		"https://h/#access_token=§", "jdbc:sqlserver://h;password=§", "Server=h;Password=a §;Db=d", "host=h password=§ db=d",
		"u:§@tcp(h)/d", "--x --token §", "${TOKEN:-§}", "--token|${T:-§}", "--token|§|again:§", "--dsn|u/§@h",
	} {
		checkGone(t, form, secret, mapped("", "npx a", strings.Split(plant(form), "|"), nil))
	}
	for _, form := range []string{
		"docker run -e DB_PASSWORD=§ a", "env GITHUB_PAT=§ npx a", "npx --otp § a", "uvx --index-url https://u:§@h a", "other --token §",
		"npx git+https://u:§@example.com/o/r", "uvx --with https://u:§@h/a.whl a", "npx https://u:§@h/a.tgz", "PGPASSWORD=§ npx a",
	} {
		checkGone(t, form, secret, mapped("", plant(form), nil, nil))
	}
}

func TestNoShapedSecretSurvives(t *testing.T) {
	for _, secret := range []string{"9f86d081884c7d659a2f", "qZx7Lm2Rv9TbW4nK", "3f2b8c1e-7a4d-4e9b-b1c6-5d8e2f7a9c04", "ghp_abcdef12", "eyJhbGciOi.e30.x"} {
		for _, form := range []string{"§", "--§", "--x=§", "a, §", "https://h/§/mcp", "https://h/?q=§", `["§"]`, `{"§":1}`, "/a/§.json"} {
			value := strings.ReplaceAll(form, "§", secret)
			checkGone(t, form, secret, mapped("", "npx a", []string{value}, map[string]string{"X": value, secret: "1"}))
		}
	}
}

func FuzzNamedSecret(f *testing.F) {
	f.Add("", "")
	f.Add("/a ", `"}`)
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "qZx7Lm2Rv9TbW4nK"
		value := "x" + before + " " + secret + " " + after
		checkGone(t, value, secret, mapped("", "npx a", []string{"--token=" + value}, map[string]string{"API_KEY": value}))
	})
}
