package secret

import (
	"slices"
	"strings"

	"proofcell/internal/lazy"
	"proofcell/internal/words"
)

// What lies beyond these bounds is taken for a secret.
const (
	maxNesting = 12 // values within values
	maxPieces  = 64 // URLs and secrets in one text
)

// A Detector replaces the secrets in the value of an argument or a variable.
// It knows them by their names, their shapes, and their places in URLs, headers, JSON and connection strings.
type Detector struct {
	// Mark takes the place of each secret, behind its [Prefix].
	Mark string
	// Found is told of each secret, less its prefix.
	Found func(secret string)
	// Path, if not nil, returns what takes the place of a path. It is given the name of the value.
	Path func(name words.Name, path string) string

	depth int
}

// Hide replaces all of a value that is known to be a secret.
func (d Detector) Hide(secret string) string {
	if onlyPlaceholders(secret) {
		return secret
	}
	prefix := Prefix(secret)
	d.Found(secret[len(prefix):])
	return prefix + d.Mark
}

var (
	headerLine  = lazy.Regexp(`^([A-Za-z][\w-]*)(\s*[:=]\s*)(?s:(.*))$`)
	shortNumber = lazy.Regexp(`^\d{1,5}$`)
	wholeUUID   = lazy.Regexp(`^[0-9A-Fa-f-]{36}$`)
)

// Clean returns the value of the variable, flag or key called key, without its secrets.
func (d Detector) Clean(key, v string) string {
	name := words.Of(key)
	d.depth++
	if d.depth > maxNesting || strings.Contains(v, "PRIVATE KEY-----") && !isJSON(v) {
		return d.Hide(v)
	}
	isURL := strings.Contains(v, "://")
	switch {
	case v == "" || words.IsBoolean(v):
		return v
	case isJSON(v):
		return d.json(key, v)
	case Named(name) && words.IsPath(v) && words.EndsIn(v, ".json .pem .key .p12 .p8 .txt .yaml .yml .toml"):
		return d.path(name, v)
	case Named(name):
		return d.Hide(v)
	case words.IsPath(v) || isDatabaseFile(v):
		return d.paths(name, v)
	case namesHeader(name) && headerLine().MatchString(v) && !urlStart().MatchString(v):
		parts := headerLine().FindStringSubmatch(v)
		return parts[1] + parts[2] + d.header(parts[1], parts[3])
	case words.Among(key, "-p -P -k -t") && !isURL && !isPortOrTransport(v):
		return d.Hide(v)
	case name.Ends("u user login") && !isURL && strings.Contains(v, ":"):
		user, password, _ := strings.Cut(v, ":")
		return d.field(user) + ":" + d.Hide(password)
	case name.Has("dsn connection") && !isURL && strings.Contains(v, "@") && !strings.Contains(v, "="):
		at := strings.LastIndex(v, "@")
		return d.Hide(v[:at]) + v[at:]
	case name.Ends("id") && wholeUUID().MatchString(v):
		return v
	}
	inner, rest, ok := strings.Cut(v, "=")
	if ok && words.IsVariable(inner) && !Shaped(inner) && !strings.ContainsAny(rest, "; ") {
		return inner + "=" + d.Clean(inner, rest)
	}
	return d.text(v)
}

func isPortOrTransport(v string) bool {
	return shortNumber().MatchString(v) || words.Among(v, "stdio http sse streamable-http")
}

// header keeps only the headers that are known to be ordinary.
func (d Detector) header(name, value string) string {
	if words.IsBoolean(value) || isOrdinaryHeader(name) && !Shaped(value) {
		return value
	}
	return d.Hide(value)
}

func isOrdinaryHeader(name string) bool {
	return words.Of(name).Ends("accept type agent version encoding language")
}

var (
	urlIn = lazy.Regexp(`[A-Za-z][\w+.-]*://\S*`)
	// lead matches what may announce a secret: "name=", "name: ", "--name " or "Bearer ".
	lead = lazy.Regexp(`([A-Za-z][\w.-]*)["']?\s*[=:]\s*|--([A-Za-z][\w-]*)\s+|\b((?i:bearer)|Basic)\s+`)
	// nextSetting matches the end of a value in a list of settings.
	nextSetting = lazy.Regexp(`;\s*[A-Za-z][\w ]*=|;$|\s+[a-z_]+=|\s+--[a-z]`)
	userPass    = lazy.Regexp(`^([\w.-]+:)([^/].*)(@[^@]+)$`)
	textField   = lazy.Regexp(`[^\s,;]+`)
)

// text cleans free text, such as a connection string, a header or a URL.
func (d Detector) text(s string) string {
	var out strings.Builder
	for pieces := 0; s != ""; pieces++ {
		if pieces == maxPieces {
			return out.String() + d.Hide(s)
		}
		link := urlIn().FindStringIndex(s)
		if link == nil {
			link = []int{len(s), len(s)}
		}
		start := secretStart(s[:link[0]])
		if start < 0 {
			out.WriteString(d.fields(s[:link[0]]) + d.url(s[link[0]:link[1]]))
			s = s[link[1]:]
			continue
		}
		end := len(s)
		next := nextSetting().FindStringIndex(s[start:])
		if next != nil && !words.StartsIn(s[start:], `" ' {`) {
			end = start + next[0]
		}
		out.WriteString(d.fields(s[:start]) + d.Hide(s[start:end]))
		s = s[end:]
	}
	return out.String()
}

// secretStart returns the offset of the first value with a secret's name, or -1.
func secretStart(s string) int {
	for offset := 0; ; {
		match := lead().FindStringIndex(s[offset:])
		if match == nil {
			return -1
		}
		name := s[offset+match[0] : offset+match[1]]
		offset += match[1]
		if (Named(words.Of(name)) || strings.TrimSpace(name) == "Basic") && !words.IsBoolean(s[offset:]) {
			return offset
		}
	}
}

func (d Detector) fields(s string) string {
	return textField().ReplaceAllStringFunc(s, func(field string) string {
		if parts := userPass().FindStringSubmatch(field); parts != nil {
			return d.field(parts[1]) + d.Hide(parts[2]) + parts[3]
		}
		key, value, ok := strings.Cut(field, "=")
		switch {
		case !ok || !words.IsPlainName(key) || Shaped(key):
			return d.field(field)
		case words.IsPath(value) && d.Path != nil:
			return key + "=" + d.paths(words.Of(key), value)
		}
		return key + "=" + d.field(value)
	})
}

// field hides all of s if a part of it has the shape of a secret. Of a path it hides only such names.
func (d Detector) field(s string) string {
	if !Shaped(s) {
		return s
	}
	names := strings.Split(s, "/")
	if len(names) == 1 || !words.IsPath(s) || !slices.ContainsFunc(names, Shaped) || strings.ContainsAny(s, "+=") {
		return d.Hide(s)
	}
	for i, name := range names {
		names[i] = d.field(name)
	}
	return strings.Join(names, "/")
}

// pathItem matches one path of a list. A colon after a drive letter is no separator.
var pathItem = lazy.Regexp(`(?:[A-Za-z]:[/\\])?[^,;:]+`)

func isDatabaseFile(s string) bool {
	return words.EndsIn(s, words.DatabaseExtensions) && !strings.ContainsAny(s, ":=@")
}

func (d Detector) path(name words.Name, path string) string {
	if d.Path == nil {
		return d.text(path)
	}
	return d.Path(name, path)
}

// paths replaces a path or a list of them.
func (d Detector) paths(name words.Name, list string) string {
	namesRoute := name.Ends("endpoint route prefix url uri") || name.Has("http sse api base url endpoint") && name.Ends("path")
	isRoute := namesRoute && strings.HasPrefix(list, "/") && !words.StartsIn(list, "/home/ /users/")
	if isRoute || d.Path == nil {
		return d.text(list)
	}
	const maxPaths = 1000
	items := pathItem().FindAllString(list, -1)
	var cleaned []string
	for i, item := range items {
		item = strings.TrimSpace(item)
		if i == 0 || words.IsPath(item) {
			item = d.Path(name, item)
		} else {
			item = d.text(item)
		}
		if !slices.Contains(cleaned, item) && len(cleaned) < maxPaths {
			cleaned = append(cleaned, item)
		}
	}
	if len(cleaned) == 1 {
		return cleaned[0]
	}
	separator := list[len(items[0]):][:1]
	return strings.Join(cleaned, separator)
}

// Sweeper returns what puts a mark wherever else the given secrets stand in a launch.
// Short and plain words are spared: a password is often "postgres".
func Sweeper(secrets []string, mark string) *strings.Replacer {
	longestFirst := slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range longestFirst {
		isWord := strings.Trim(secret, "abcdefghijklmnopqrstuvwxyz") == ""
		if len(secret) >= fragment && !isWord && !placeholder().MatchString(secret) {
			pairs = append(pairs, secret, mark)
		}
	}
	return strings.NewReplacer(pairs...)
}
