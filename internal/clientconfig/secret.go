package clientconfig

import (
	"slices"
	"strings"
	"unicode"

	"proofcell/internal/lazy"
)

const secretMark = "{secret}"

// switchWords begin the name of a setting that is on or off.
const switchWords = "no enable disable skip use allow require without"

// secret reports whether a value in this role is a secret whatever its shape.
func (r role) secret() bool {
	if r.starts("no enable disable skip without max min") || r.ends(addressWords+" "+folderWords+
		` path file host port domain region mode type method provider scheme scope scopes name user username email
		enabled disabled required timeout ttl limit length count expiry version`) {
		return false
	}
	return r.has(`key keys pass pw pwd pat pin otp totp auth authorization bearer jwt cookie cookies session creds
		sig signature salt seed mnemonic license licence sas`) ||
		slices.ContainsFunc(r, func(word string) bool {
			return endsIn(word, "token tokens secret secrets password passwd passphrase passcode credential credentials apikey accesskey secretkey privatekey appkey authkey")
		})
}

func (r role) header() bool {
	return r.ends("header headers") || len(r) == 1 && r[0] == "h"
}

func isBoolean(value string) bool {
	return among(strings.ToLower(value), "true false yes no on off none 0 1")
}

const vendorPrefixes = `(?:[srp]k_(?:test|live)_|sk-(?:ant-(?:api\d\d-)?|proj-|or-v1-)?|sk_|xox[a-z]-|xapp-|gh[pousr]_|github_pat_|glpat-|` +
	`glsa_|ntn_|secret_|lin_api_|hf_|npm_|pypi-|tvly-|pplx-|fc-|figd_|sbp_|shpat_|dop_v1_|sntry[su]_|whsec_|xai-|gsk_|re_|r8_|` +
	`pat-|ph[xc]_|AKIA|ASIA|AIza|ATATT|SG\.)`

var (
	vendorPrefix = lazy.Regexp(`^(?:(?i:Bearer|Basic|Token) +)?` + vendorPrefixes + `?`)
	vendorToken  = lazy.Regexp(`(?:^-*|[^\w-])` + vendorPrefixes + `([\w-]{6,})`)
	jwtOrPEM     = lazy.Regexp(`eyJ[\w-]{6,}\.|-----BEGIN `)
	uuid         = lazy.Regexp(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	tokenRun     = lazy.Regexp(`[A-Za-z0-9_+/-]{16,}`)
	alnumRun     = lazy.Regexp(`[A-Za-z0-9]{16,}`)
)

// decoyFor returns the placeholder for a secret, behind the part of it that is
// the same for all of a vendor's users.
func decoyFor(secret string) string {
	return vendorPrefix().FindString(secret) + secretMark
}

// looksSecret reports whether some part of s has the shape of a credential.
func looksSecret(s string) bool {
	if jwtOrPEM().MatchString(s) || uuid().MatchString(s) {
		return true
	}
	for _, parts := range vendorToken().FindAllStringSubmatch(s, -1) {
		if strings.ContainsAny(parts[1], "0123456789") || len(parts[1]) >= 16 || strings.Contains(parts[0], "k_") {
			return true
		}
	}
	for _, run := range alnumRun().FindAllString(s, -1) {
		if len(run) >= 32 || strings.ContainsAny(run, "0123456789") && switches(run) >= 3 {
			return true
		}
	}
	return slices.ContainsFunc(tokenRun().FindAllString(s, -1), func(run string) bool { return 4*switches(run) > len(run) })
}

// switches counts the steps in ASCII text between a digit and a letter, or from
// lower to upper case. Random text has many, and names have few.
func switches(s string) int {
	n := 0
	for i := 1; i < len(s); i++ {
		a, b := rune(s[i-1]), rune(s[i])
		if unicode.IsLower(a) && unicode.IsUpper(b) || unicode.IsDigit(a) && unicode.IsLetter(b) || unicode.IsLetter(a) && unicode.IsDigit(b) {
			n++
		}
	}
	return n
}
