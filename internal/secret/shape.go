package secret

import (
	"slices"
	"strings"
	"unicode"

	"proofcell/internal/lazy"
)

const vendorPrefixes = `(?:[srp]k_(?:test|live)_|sk-(?:ant-(?:api\d\d-)?|proj-|or-v1-)?|sk_|xox[a-z]-|xapp-|gh[pousr]_|` +
	`github_pat_|glpat-|glsa_|ntn_|secret_|lin_api_|hf_|npm_|pypi-|tvly-|pplx-|fc-|figd_|sbp_|shpat_|dop_v1_|` +
	`sntry[su]_|whsec_|xai-|gsk_|re_|r8_|pat-|ph[xc]_|AKIA|ASIA|AIza|ATATT|SG\.)`

var (
	vendorPrefix = lazy.Regexp(`^(?:(?i:Bearer|Basic|Token) +)?` + vendorPrefixes + `?`)
	vendorToken  = lazy.Regexp(`(?:^-*|[^\w-])` + vendorPrefixes + `([\w-]{6,})`)
	jwtOrPEM     = lazy.Regexp(`eyJ[\w-]{6,}\.|-----BEGIN `)
	uuid         = lazy.Regexp(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	tokenRun     = lazy.Regexp(`[A-Za-z0-9_+/-]{16,}`)
	alnumRun     = lazy.Regexp(`[A-Za-z0-9]{16,}`)
	placeholder  = lazy.Regexp(`\{(secret|withheld|dir|db|repo)\}`)
)

// Prefix returns the start of a secret that is the same for all of a vendor's users, such as "Bearer ghp_".
func Prefix(secret string) string { return vendorPrefix().FindString(secret) }

func onlyPlaceholders(s string) bool {
	rest := s[len(Prefix(s)):]
	return s == "" || rest != "" && placeholder().ReplaceAllString(rest, "") == ""
}

// Shaped reports whether some part of s has the shape of a credential.
func Shaped(s string) bool {
	const digits = "0123456789"
	if jwtOrPEM().MatchString(s) || uuid().MatchString(s) {
		return true
	}
	for _, parts := range vendorToken().FindAllStringSubmatch(s, -1) {
		if strings.ContainsAny(parts[1], digits) || len(parts[1]) >= 16 || strings.Contains(parts[0], "k_") {
			return true
		}
	}
	for _, run := range alnumRun().FindAllString(s, -1) {
		if len(run) >= 32 || strings.ContainsAny(run, digits) && switches(run) >= 3 {
			return true
		}
	}
	isRandom := func(run string) bool { return 4*switches(run) > len(run) }
	return slices.ContainsFunc(tokenRun().FindAllString(s, -1), isRandom)
}

// switches counts the steps in ASCII text between a digit and a letter, or from
// lower to upper case. Random text has many, and names have few.
func switches(s string) int {
	n := 0
	for i := 1; i < len(s); i++ {
		a, b := rune(s[i-1]), rune(s[i])
		capital := unicode.IsLower(a) && unicode.IsUpper(b)
		if capital || unicode.IsDigit(a) && unicode.IsLetter(b) || unicode.IsLetter(a) && unicode.IsDigit(b) {
			n++
		}
	}
	return n
}
