package clientconfig

import (
	"bytes"
	"encoding/json"
	"strings"

	"proofcell/internal/lazy"
)

// What lies beyond these bounds is taken for a secret.
const (
	maxNesting = 12 // values within values
	maxPieces  = 64 // URLs and secrets in one text
)

// A cleaner takes the secrets and host paths out of one argument or variable.
type cleaner struct {
	*mapping
	where string // the subject of each change's sentence
	depth int
}

// clean returns the value of the variable or flag called name as a cell may see it.
func (m *mapping) clean(where, name, value string) string {
	c := cleaner{mapping: m, where: where}
	if strings.ContainsRune(value, 0) {
		m.note("%s held a NUL character, which was dropped.", where)
		value = strings.ReplaceAll(value, "\x00", "")
	}
	return c.value(name, m.expand(where, name, value))
}

func (c cleaner) hide(secret string) string {
	decoy := decoyFor(secret)
	if secret == "" || secret == decoy {
		return secret
	}
	c.note("%s held a secret, which was replaced with a decoy.", c.where)
	if !strings.Contains(secret, secretMark) {
		c.secrets = append(c.secrets, secret, secret[len(decoy)-len(secretMark):])
	}
	return decoy
}

var (
	headerLine  = lazy.Regexp(`^([A-Za-z][\w-]*)(\s*[:=]\s*)(?s:(.*))$`)
	shortNumber = lazy.Regexp(`^\d{1,5}$`)
	wholeUUID   = lazy.Regexp(`^[0-9A-Fa-f-]{36}$`)
)

func (c cleaner) value(name, v string) string {
	r := roleOf(name)
	if c.depth++; c.depth > maxNesting || strings.Contains(v, "PRIVATE KEY-----") && !isJSON(v) {
		return c.hide(v)
	}
	switch {
	case v == "" || isBoolean(v):
		return v
	case isJSON(v):
		return c.json(name, []byte(v), r.secret())
	case r.secret() && isPath(v) && endsIn(v, ".json .pem .key .p12 .p8 .txt .yaml .yml .toml"):
		return c.path(r, v)
	case r.secret():
		return c.hide(v)
	case isPath(v) || isDatabaseFile(v):
		return c.paths(r, v)
	case r.header() && headerLine().MatchString(v) && !urlStart().MatchString(v):
		parts := headerLine().FindStringSubmatch(v)
		return parts[1] + parts[2] + c.header(parts[1], parts[3])
	case among(name, "-p -P -k -t") && !shortNumber().MatchString(v) && !among(v, "stdio http sse streamable-http") && !strings.Contains(v, "://"):
		return c.hide(v)
	case r.has("dsn connection") && strings.Contains(v, "@") && !strings.Contains(v, "://") && !strings.Contains(v, "="):
		at := strings.LastIndex(v, "@")
		return c.hide(v[:at]) + v[at:]
	case r.ends("id") && wholeUUID().MatchString(v):
		return v
	}
	if key, rest, ok := strings.Cut(v, "="); ok && variableName().MatchString(key) && !looksSecret(key) && !strings.ContainsAny(rest, "; ") {
		return key + "=" + c.value(key, rest)
	}
	return c.text(v)
}

// header keeps only the headers that are known to be ordinary.
func (c cleaner) header(name, value string) string {
	if isBoolean(value) || roleOf(name).ends("accept type agent version encoding language") && !looksSecret(value) {
		return value
	}
	return c.hide(value)
}

func isJSON(v string) bool {
	return startsIn(strings.TrimSpace(v), "{ [") && json.Valid([]byte(v))
}

// json cleans a JSON value. If hidden, it lies under a secret's name.
func (c cleaner) json(name string, raw []byte, hidden bool) string {
	raw = bytes.TrimSpace(raw)
	if c.depth++; c.depth > maxNesting {
		return quote(c.hide(string(raw)))
	}
	var items []string
	switch raw[0] {
	case '{':
		for _, m := range optional[object](raw) {
			secret := hidden || roleOf(m.name).secret() || roleOf(name).header() && !roleOf(m.name).ends("accept type agent version")
			items = append(items, quote(c.field(m.name))+":"+c.json(m.name, m.value, secret))
		}
		return "{" + strings.Join(items, ",") + "}"
	case '[':
		for _, item := range optional[[]json.RawMessage](raw) {
			items = append(items, c.json(name, item, hidden))
			if name == "args" && roleOf(string(item)).secret() {
				hidden = true // the flag's value follows
			}
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	s := string(optional[scalar](raw))
	var cleaned string
	if hidden && !isBoolean(s) {
		cleaned = c.hide(s)
	} else {
		cleaned = c.value(name, s)
	}
	if cleaned == s {
		return string(raw)
	}
	return quote(cleaned)
}

func quote(s string) string {
	data, _ := json.Marshal(s) // a string always encodes
	return string(data)
}

var (
	urlStart = lazy.Regexp(`^[A-Za-z][\w+.-]*://`)
	urlIn    = lazy.Regexp(`[A-Za-z][\w+.-]*://\S*`)
	// lead matches what may announce a secret: "name=", "name: ", "--name " or "Bearer ".
	lead = lazy.Regexp(`([A-Za-z][\w.-]*)["']?\s*[=:]\s*|--([A-Za-z][\w-]*)\s+|\b((?i:bearer)|Basic)\s+`)
	// nextSetting matches the end of a value in a list of settings.
	nextSetting = lazy.Regexp(`;\s*[A-Za-z][\w ]*=|;$|\s+[a-z_]+=|\s+--[a-z]`)
	userPass    = lazy.Regexp(`^([\w.-]+:)([^/].*)(@[^@]+)$`)
	textField   = lazy.Regexp(`[^\s,;]+`)
)

// text cleans free text, such as a connection string, a header or a URL.
func (c cleaner) text(s string) string {
	var out strings.Builder
	for pieces := 0; s != ""; pieces++ {
		if pieces == maxPieces {
			return out.String() + c.hide(s)
		}
		link := urlIn().FindStringIndex(s)
		if link == nil {
			link = []int{len(s), len(s)}
		}
		start := secretStart(s[:link[0]])
		if start < 0 {
			out.WriteString(c.fields(s[:link[0]]) + c.url(s[link[0]:link[1]]))
			s = s[link[1]:]
			continue
		}
		end := len(s)
		if next := nextSetting().FindStringIndex(s[start:]); next != nil && !startsIn(s[start:], `" ' {`) {
			end = start + next[0]
		}
		out.WriteString(c.fields(s[:start]) + c.hide(s[start:end]))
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
		if (roleOf(name).secret() || strings.TrimSpace(name) == "Basic") && !isBoolean(s[offset:]) {
			return offset
		}
	}
}

func (c cleaner) fields(s string) string {
	return textField().ReplaceAllStringFunc(s, func(field string) string {
		if parts := userPass().FindStringSubmatch(field); parts != nil {
			return c.field(parts[1]) + c.hide(parts[2]) + parts[3]
		}
		key, value, ok := strings.Cut(field, "=")
		switch {
		case ok && plainName().MatchString(key) && !looksSecret(key) && isPath(value):
			return key + "=" + c.paths(roleOf(key), value)
		case ok && plainName().MatchString(key) && !looksSecret(key):
			return key + "=" + c.field(value)
		}
		return c.field(field)
	})
}

// field hides all of s if a part of it has the shape of a secret.
func (c cleaner) field(s string) string {
	if looksSecret(s) {
		return c.hide(s)
	}
	return s
}
