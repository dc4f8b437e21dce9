package clientconfig

import (
	"strings"

	"proofcell/internal/lazy"
)

var (
	hostAndPort = lazy.Regexp(`^([\w.-]+|\[[0-9A-Fa-f:]+\])(:\d+)?$`)
	parameter   = lazy.Regexp(`[^?&;#]+`)
	plainWords  = lazy.Regexp(`^(\d{1,5}|[A-Za-z][A-Za-z_,. -]{0,23}\d?)$`)
)

// url cleans a URL by hand, since one with an unescaped password does not parse.
func (c cleaner) url(s string) string {
	scheme, rest, ok := strings.Cut(s, "://")
	if !ok {
		return s
	}
	if startsIn(scheme, "file sqlite") {
		return c.fileURL(scheme, rest)
	}
	web := startsIn(scheme, "http ws git+http")
	var user string
	if at := userInfoEnd(rest, web); at >= 0 {
		user, rest = c.userInfo(rest[:at], web)+"@", rest[at+1:]
	}
	var query string
	if i := strings.IndexAny(rest, "?;#"); i >= 0 {
		rest, query = rest[:i], parameter().ReplaceAllStringFunc(rest[i:], c.parameter)
	}
	segments := strings.Split(rest, "/")
	for i := 1; i < len(segments); i++ {
		if i > 1 && among(segments[i-1], "token key apikey secret") {
			segments[i] = c.hide(segments[i])
		} else {
			segments[i] = c.field(segments[i])
		}
	}
	return scheme + "://" + user + strings.Join(segments, "/") + query
}

// userInfoEnd returns the index of the @ that ends a URL's user, or -1.
func userInfoEnd(rest string, web bool) int {
	first := strings.Index(rest, "@")
	if first < 0 {
		return -1
	}
	if i := strings.IndexAny(rest[:first], "/?#;"); i >= 0 && hostAndPort().MatchString(rest[:i]) {
		if web || !strings.Contains(rest[:i], ":") || strings.Contains(rest[i:first], "=") {
			return -1
		}
	}
	if i := strings.Index(rest[first:], "?"); i >= 0 && strings.Contains(rest[first+i:], "=") {
		rest = rest[:first+i]
	}
	return strings.LastIndex(rest, "@")
}

func (c cleaner) userInfo(info string, web bool) string {
	user, password, ok := strings.Cut(info, ":")
	// Web APIs take a token as the user, with no password or a fixed one.
	if web && (len(password) <= 1 || among(password, "x-oauth-basic api_token") || !plainWords().MatchString(user)) {
		user = c.hide(user)
	} else {
		user = c.field(user)
	}
	if !ok {
		return user
	}
	return user + ":" + c.hide(password)
}

// parameter keeps a query's value only if it is a few words or a small number.
func (c cleaner) parameter(pair string) string {
	name, value, ok := strings.Cut(pair, "=")
	if !ok {
		name, value = "", pair
	}
	r := roleOf(name)
	secret := r.secret() && !r.ends("source mechanism") || r.ends("code k t")
	if !isBoolean(value) && (secret || !plainWords().MatchString(value) || looksSecret(value)) {
		value = c.hide(value)
	}
	if !ok {
		return value
	}
	return c.field(name) + "=" + value
}

func (c cleaner) fileURL(scheme, rest string) string {
	if rest == "" || strings.Contains(rest, ":memory:") {
		return scheme + "://" + c.field(rest)
	}
	if startsIn(scheme, "file") {
		rest, _, _ = strings.Cut(rest, "?")
		return scheme + "://" + c.sample(nil, rest)
	}
	// Three slashes end the host, and the sample's own makes the path absolute.
	return scheme + ":///" + c.sample(role{"sqlite"}, "")
}
