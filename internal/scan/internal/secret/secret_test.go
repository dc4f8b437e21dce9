package secret

import (
	"context"
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
)

func random(seed uint64, n int) string {
	const alphabet = "BCDFGHJKLMNPQRSTVWXZbcdfghjklmnpqrstvwxz234567"
	r, out := rand.New(rand.NewPCG(seed, 1)), make([]byte, n)
	for i := range out {
		out[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(out)
}

func rulesOf(t *testing.T, path, text string) []string {
	t.Helper()
	matches, complete := new(Scanner).Scan(t.Context(), path, []byte(text))
	if !complete {
		t.Errorf("%s: the scan was cut short", path)
	}
	var rules []string
	for _, m := range matches {
		rules = append(rules, m.Rule)
	}
	return rules
}

func TestScan(t *testing.T) {
	token := "ghp" + "_" + random(1, 36)
	pem := "-----BEGIN RSA " + "PRIVATE KEY-----\n" + random(2, 3000) + "\n-----END RSA " + "PRIVATE KEY-----"
	password := `password = "` + strings.ToLower(random(3, 16)) + `"`
	for _, c := range []struct{ name, path, text, want string }{
		{"specific over generic", "a.js", `const token = "` + token + `"`, "github-pat"},
		{"whole file", "a", token, "github-pat"},
		{"allow comment", "a.js", token + " // gitleaks:allow", "github-pat"},
		{"across chunks", "a.js", strings.Repeat(" ", chunkSize-2) + token + " ", "github-pat"},
		{"long", "a.pem", pem, "private-key"},
		{"generic", "a.py", `api_key = "` + random(4, 32) + `"`, "generic-api-key"},
		{"low entropy", "a.js", "ghp" + "_" + strings.Repeat("ab", 18), ""},
		{"stopword", "a.py", `api_key = "example` + random(4, 32) + `"`, ""},
		{"allowed match", "a.py", `public_key = "` + random(4, 32) + `"`, ""},
		{"allowed line", "Dockerfile", `RUN --mount=type=secret,id=a key=` + random(4, 32), ""},
		{"allowed path", "package-lock.json", token, ""},
		{"both conditions", "a.bb", `SRC_KEY = "` + random(4, 32) + `"`, ""},
		{"one condition", "a.py", `SRC_KEY = "` + random(4, 32) + `"`, "generic-api-key"},
		{"rule's path", "a.tf", password, "hashicorp-tf-password"},
		{"name alone", "keys/a.p12", "", "pkcs12-file"},
		{"no word boundary", "a.js", "xAKIA" + strings.ToUpper(random(5, 16)), ""},
		{"word boundary", "a.js", "=AKIA" + strings.ToUpper(random(5, 16)), "aws-access-token"},
	} {
		if got := strings.Join(rulesOf(t, c.path, c.text), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestSecretGroup(t *testing.T) {
	value := strings.ToLower(random(6, 40))
	text := `sonar.login = "` + value + `"`
	matches, _ := new(Scanner).Scan(t.Context(), "a", []byte(text))
	if len(matches) != 1 || text[matches[0].Start:matches[0].End] != value {
		t.Errorf("got %v", matches)
	}
}

// sample writes a random text that the expression is likely to match.
func sample(out *strings.Builder, re *syntax.Regexp, r *rand.Rand) {
	times := 1
	switch re.Op {
	case syntax.OpLiteral:
		out.WriteString(string(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out.WriteByte('x')
	case syntax.OpCharClass:
		var ascii []rune
		for i := 0; i < len(re.Rune); i += 2 {
			for c := max(re.Rune[i], '\t'); c <= min(re.Rune[i+1], '~'); c++ {
				ascii = append(ascii, c)
			}
		}
		out.WriteRune(ascii[r.IntN(len(ascii))])
	case syntax.OpAlternate:
		sample(out, re.Sub[r.IntN(len(re.Sub))], r)
		return
	case syntax.OpQuest, syntax.OpStar:
		times = r.IntN(2)
	case syntax.OpRepeat:
		times = re.Min
	}
	for range times {
		for _, sub := range re.Sub {
			sample(out, sub, r)
		}
	}
}

// Every rule must match, through the matcher's shortcuts, where its own expression does.
func TestMatcherAgreesWithRule(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, rule := range loadRules().Rules {
		if rule.Regex == "" {
			continue
		}
		if len(rule.Keywords) == 0 || slices.ContainsFunc(rule.Keywords, func(k string) bool { return k != strings.ToLower(k) }) {
			t.Errorf("%s: keywords %q would never switch it on", rule.ID, rule.Keywords)
		}
		plain, m, compared := regexp.MustCompile(rule.Regex), rule.matcher(), 0
		tree, _ := syntax.Parse(rule.Regex, syntax.Perl)
		for range 20 {
			var b strings.Builder
			b.WriteString([]string{"", "; "}[r.IntN(2)])
			sample(&b, tree, r)
			text := []byte(b.String())
			want := plain.FindSubmatchIndex(text)
			if want == nil {
				continue
			}
			compared++
			offsets := []int{0}
			if m.starts != nil {
				offsets = m.offsets(appendLower(nil, text))
			}
			if !slices.ContainsFunc(offsets, func(at int) bool {
				got, _ := m.match(text, at, len(text))
				return got != nil && slices.Equal(got[1:], want[1:])
			}) {
				t.Errorf("%s: missed %q", rule.ID, text)
			}
		}
		if compared == 0 {
			t.Errorf("%s: no sample matched", rule.ID)
		}
	}
}

func TestEveryExpressionCompiles(t *testing.T) {
	set := loadRules()
	lists := []allowlist{set.Allowlist}
	for _, r := range set.Rules {
		lists = append(lists, r.Allowlists...)
		if r.Path != nil {
			lists = append(lists, allowlist{Paths: []*expression{r.Path}})
		}
	}
	for _, list := range lists {
		for _, e := range slices.Concat(list.Paths, list.Regexes) {
			if e.compiled().MatchString("") {
				t.Errorf("%s matches everything", e.compiled())
			}
		}
	}
}

func TestBounds(t *testing.T) {
	var s Scanner
	token := "ghp" + "_" + random(1, 36)
	matches, complete := s.Scan(t.Context(), "a", []byte(strings.Repeat("curl ", 20_000)+token))
	if complete || len(matches) != 1 || s.work > 3*chunkWork {
		t.Errorf("a flood of one keyword: complete %v, matches %v, work %d", complete, matches, s.work)
	}
	if got := rulesOf(t, "a", strings.Repeat(token+"\n", 1000)); len(got) != maxPerRule {
		t.Errorf("a flood of secrets gave %d matches", len(got))
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if matches, complete := s.Scan(ctx, "a", []byte(token)); complete || len(matches) > 0 {
		t.Error("the scan went on after its context ended")
	}
}
