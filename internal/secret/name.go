package secret

import (
	"slices"
	"strings"

	"proofcell/internal/lazy"
	"proofcell/internal/words"
)

// These end the name of a value that is no secret, even if it is about one: TOKEN_FILE, AUTH_MODE.
const (
	places  = words.Addresses + " " + words.Folders + " path file user username email"
	choices = `host port domain region mode type method provider scheme scope scopes name
		enabled disabled required timeout ttl limit length count expiry version`
)

// Named reports whether a value of this name is a secret whatever its shape.
func Named(name words.Name) bool {
	if name.Starts("no enable disable skip without max min") || name.Ends(places) || name.Ends(choices) {
		return false
	}
	isSecretWord := func(word string) bool {
		return words.EndsIn(word, `token tokens secret secrets password passwd passphrase passcode credential credentials
			apikey accesskey secretkey privatekey appkey authkey`)
	}
	return slices.ContainsFunc(name, isSecretWord) || name.Has(`key keys pass pw pwd pat pin otp totp auth authorization
		bearer jwt cookie cookies session creds sig signature salt seed mnemonic license licence sas`)
}

func namesHeader(name words.Name) bool {
	return name.Ends("header headers") || len(name) == 1 && name[0] == "h"
}

var smallNumber = lazy.Regexp(`^\d{1,3}$`)

// IsSetting reports whether a variable is plainly a setting, by its name or its value. Ask it
// only about a value in which a [Detector] has nothing more to hide.
func IsSetting(variable, value string) bool {
	const longest = 512
	name := words.Of(variable)
	switch {
	case onlyPlaceholders(value) || words.IsBoolean(value) || words.StartsIn(value, "{dir} {repo} {db}"):
		return true
	case Named(name) || len(value) > longest || isJSON(value) || strings.Contains(value, "\n"):
		return false
	case name.Has("webhook hook callback invite"): // such an address is the right to use it
		return false
	case smallNumber().MatchString(value) || words.IsPath(value) || urlStart().MatchString(value):
		return true
	}
	return name.Starts(words.Switches+" max min") || name.Ends(choices+` hostname level format transport
		env environment lang language locale tz timezone encoding model profile database db schema branch
		tools toolsets features debug verbose readonly only size retries interval seconds ms`)
}
