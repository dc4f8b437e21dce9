package repair

import (
	"regexp"
	"slices"
	"strings"

	"proofcell/internal/lazy"
)

type shape struct {
	name   string
	values []string
}

// unknownValues are tried for a name that fits no shape.
var unknownValues = []string{"sample", "1"}

// shapes gives values by what a name ends in, or else holds. The first that fits wins.
var shapes = []shape{
	{`(sqlite|duckdb|db|database)_(path|file)|^db$|sqlite`, []string{"{db}", "{dir}/new.db"}},
	{`mongo\w*_(url|uri|string)`, []string{"mongodb://app:{secret}@db.example.com/app"}},
	{`redis\w*_(url|uri)`, []string{"redis://db.example.com:6379"}},
	{`mysql\w*_(url|uri)`, []string{"mysql://app:{secret}@db.example.com/app"}},
	{`(database|db|postgres\w*|pg)_(url|uri)|dsn|connection_?(string|url|uri)`, []string{"postgresql://app:{secret}@db.example.com/app", "sqlite://{db}"}},
	{`(url|uri|endpoint|base|server|origin|instance)s?$`, []string{"https://service.example.com"}},
	{`credentials(_file|_path)?$|(key|config|token)_?(file|path)$|^config$`, []string{"{dir}/data.json", "{dir}/config.yaml"}},
	{`(key|token|secret|password|passwd|pass|pat|auth|cookie|credential)s?$`, []string{"{secret}", "sk-{secret}{secret}"}},
	{`repo(sitory)?(_path)?$`, []string{"{repo}"}},
	{`(dir|directory|directories|folder|path|root|vault|workspace|home)s?$`, []string{"{dir}", "{dir}/notes.txt"}},
	{`file$`, []string{"{dir}/data.json", "{dir}/notes.txt"}},
	{`(host|hostname|domain|address)$`, []string{"service.example.com", "https://service.example.com"}},
	{`port$`, []string{"8080"}},
	{`e?mail$`, []string{"user@example.com"}},
	{`region$`, []string{"us-east-1"}},
	{`transport|mode$`, []string{"stdio"}},
	{`^(enable|allow|use|disable)|enabled$|only$`, []string{"true", "false"}},
	{`(id|ids)$`, []string{"12345", "3f2b8c1e-7a4d-4e9b-8c5f-2d6a1b9e0c47"}},
	{`(timeout|limit|size|count)$`, []string{"30"}},
	{`key|token|secret|password`, []string{"{secret}"}},
}

var (
	wordBreak   = lazy.Regexp(`([a-z])([A-Z])|[^A-Za-z0-9]+`)
	namesPrefix = lazy.Regexp("(?i)(?:start|begin)(?:s|ing)? with:? *[\"'`]?([A-Za-z][\\w-]{0,14}[_-])|prefix:? *[\"'`]?([A-Za-z][\\w-]{0,14}[_-])|\\b([a-z]{2,6}[_-](?:[a-z]{3,4}_)?)(?:\\*|\\.\\.\\.|…|[xX]{3})")
	keyPrefix   = lazy.Regexp(`^((?:[a-z]{2,8}[_-])(?:(?:test|live|pat|ant|proj)[_-])?|AIza)`)
	standsIn    = lazy.Regexp(`(?i)your|xxx|\.\.\.|[<>{}$\[\]]|here|path/to|example|my[-_]|replace|^/|^~|^[A-Z]:`)
)

func snake(name string) string {
	return strings.Trim(strings.ToLower(wordBreak().ReplaceAllString(name, "${1}_${2}")), "_")
}

// valuesFor returns what to try for a variable, a flag or a positional argument.
func (c clue) valuesFor(name string) []string {
	values := slices.Clip(unknownValues)
	for _, shape := range shapes {
		if regexp.MustCompile(shape.name).MatchString(snake(name)) {
			values = shape.values
			break
		}
	}
	example := c.exampleOf(name)
	if values[0] != "{secret}" {
		if example != "" && !standsIn().MatchString(example) && !strings.Contains(values[0], "{") && !strings.Contains(example, "localhost") {
			return append([]string{example}, values...)
		}
		return values
	}
	var prefixed []string
	for _, match := range namesPrefix().FindAllStringSubmatch(c.text, 2) {
		prefixed = append(prefixed, strings.Join(match[1:], "")+"{secret}")
	}
	if prefix := keyPrefix().FindString(example); prefix != "" && !standsIn().MatchString(prefix) {
		prefixed = append(prefixed, prefix+"{secret}")
	}
	return slices.Concat(prefixed, values)
}

// exampleOf returns the value that the README gives a variable.
func (c clue) exampleOf(name string) string {
	pattern := `\b` + regexp.QuoteMeta(name) + `(?:"\s*:\s*"|=["']?)([^\s"'\\,]{1,200})`
	if match := regexp.MustCompile(pattern).FindStringSubmatch(c.facts.Readme); match != nil {
		return match[1]
	}
	return ""
}
