package secret

import (
	"strings"

	"proofcell/internal/lazy"
	"proofcell/internal/words"
)

var (
	urlStart    = lazy.Regexp(`^[A-Za-z][\w+.-]*://`)
	hostAndPort = lazy.Regexp(`^([\w.-]+|\[[0-9A-Fa-f:]+\])(:\d+)?$`)
	parameter   = lazy.Regexp(`[^?&;#]+`)
	plainWords  = lazy.Regexp(`^(\d{1,5}|[A-Za-z][A-Za-z_,. -]{0,23}\d?)$`)
)

// An address is a URL that was split by hand, since one with an unescaped password does not parse.
type address struct {
	scheme   string
	login    string   // with its @
	segments []string // the host, then the path
	query    string   // and the fragment, each with its sign
}

func splitURL(s string) (address, bool) {
	scheme, rest, ok := strings.Cut(s, "://")
	a := address{scheme: scheme}
	end := loginEnd(rest, a.isWeb())
	a.login, rest = rest[:end], rest[end:]
	if i := strings.IndexAny(rest, "?;#"); i >= 0 {
		rest, a.query = rest[:i], rest[i:]
	}
	a.segments = strings.Split(rest, "/")
	return a, ok
}

func (a address) isWeb() bool { return words.StartsIn(a.scheme, "http ws git+http") }

// loginEnd returns the index after the @ that ends a URL's user, or 0.
func loginEnd(rest string, web bool) int {
	first := strings.Index(rest, "@")
	if first < 0 {
		return 0
	}
	if i := strings.IndexAny(rest[:first], "/?#;"); i >= 0 && hostAndPort().MatchString(rest[:i]) {
		if web || !strings.Contains(rest[:i], ":") || strings.Contains(rest[i:first], "=") {
			return 0
		}
	}
	if i := strings.Index(rest[first:], "?"); i >= 0 && strings.Contains(rest[first+i:], "=") {
		rest = rest[:first+i]
	}
	return strings.LastIndex(rest, "@") + 1
}

func (d Detector) url(s string) string {
	a, ok := splitURL(s)
	if !ok {
		return s
	}
	if words.StartsIn(a.scheme, "file sqlite") && d.Path != nil {
		return d.fileURL(a.scheme, strings.TrimPrefix(s, a.scheme+"://"))
	}
	login := d.login(a)
	for i := 1; i < len(a.segments); i++ {
		if i > 1 && words.Among(a.segments[i-1], "token key apikey secret") {
			a.segments[i] = d.Hide(a.segments[i])
		} else {
			a.segments[i] = d.field(a.segments[i])
		}
	}
	return a.scheme + "://" + login + strings.Join(a.segments, "/") + parameter().ReplaceAllStringFunc(a.query, d.parameter)
}

func (d Detector) login(a address) string {
	if a.login == "" {
		return ""
	}
	user, password, hasPassword := strings.Cut(strings.TrimSuffix(a.login, "@"), ":")
	// Web APIs take a token as the user, with no password or a fixed one.
	fixedPassword := len(password) <= 1 || words.Among(password, "x-oauth-basic api_token")
	if a.isWeb() && (fixedPassword || !plainWords().MatchString(user)) {
		user = d.Hide(user)
	} else {
		user = d.field(user)
	}
	if !hasPassword {
		return user + "@"
	}
	return user + ":" + d.Hide(password) + "@"
}

// parameter keeps a query's value only if it is a few words or a small number.
func (d Detector) parameter(pair string) string {
	key, value, named := strings.Cut(pair, "=")
	if !named {
		key, value = "", pair
	}
	name := words.Of(key)
	namesSecret := Named(name) && !name.Ends("source mechanism") || name.Ends("code k t")
	if !words.IsBoolean(value) && (namesSecret || !plainWords().MatchString(value) || Shaped(value)) {
		value = d.Hide(value)
	}
	if !named {
		return value
	}
	return d.field(key) + "=" + value
}

func (d Detector) fileURL(scheme, rest string) string {
	if rest == "" || strings.Contains(rest, ":memory:") {
		return scheme + "://" + d.field(rest)
	}
	path, _, _ := strings.Cut(rest, "?")
	if words.StartsIn(scheme, "file") {
		return scheme + "://" + d.Path(nil, path)
	}
	// Three slashes end the host, and a fourth makes the path absolute.
	return scheme + ":///" + d.Path(words.Name{"sqlite"}, strings.TrimPrefix(path, "/"))
}

var (
	urlLogin  = lazy.Regexp(`://[^/]*@`)
	bareLogin = lazy.Regexp(`^[^/:@]*:[^/]*@`)
)

// WithoutLogin drops the user and password from any URL in text.
func WithoutLogin(text string) string { return urlLogin().ReplaceAllString(text, "://") }

// Address returns a URL, a host or an image's reference without its login and its query, for a message.
func Address(text string) string {
	if before, _, ok := strings.Cut(text, "?"); ok {
		text = before + "?" + Withheld
	}
	if strings.Contains(text, "://") {
		return WithoutLogin(text)
	}
	name, digest, pinned := strings.Cut(text, "@sha256:")
	if name = bareLogin().ReplaceAllString(name, Withheld+"@"); pinned {
		return name + "@sha256:" + digest
	}
	return name
}
