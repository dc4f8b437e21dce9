package repair

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"proofcell/internal/lazy"
)

var (
	flagName     = lazy.Regexp(`--[a-zA-Z][\w-]{1,40}`)
	bareOptions  = lazy.Regexp(`(?i)missing required (?:arguments?|options?): ([\w, -]+)`)
	bareRequired = lazy.Regexp(`(?i)arguments are required: ([\w, /-]+)|missing (?:required )?argument:? '([\w-]+)`)
	asksOption   = lazy.Regexp(`(?i)requir|missing|must|provide|please|specify|usage:`)
	optional     = lazy.Regexp(`\[[^\[\]]*\]`)
	placeholder  = lazy.Regexp(`(--?[\w-]+[ =])?<([\w -]+)(?:\.\.\.)?>`)
	asksInProse  = lazy.Regexp(`(?i)(?:provide|specify|pass|requires?|need) (?:at least one |an? |the |your )?([a-z ]{3,30}?) (?:as (?:an? |the )?(?:command.line |first )?argument|argument)`)
	showsUsage   = lazy.Regexp(`(?im)^\W*usage\b|^\W*(available )?commands:|missing command|unknown command|subcommand|required command`)
	commandLine  = lazy.Regexp(`(?m)^\s+(?:[\w@/.-]+ )?(stdio|mcp|serve|server|start|run|mcp-server)\b|[{,](stdio|mcp|serve|server|start|run)[,}]`)
	transport    = lazy.Regexp(`(--(?:transport|mode|protocol|transport-type))\b[^\n]*(?:\n[^\n-]*)?stdio`)
)

func (c clue) has(arg string) bool {
	return hasArgument(slices.Concat(c.Before, c.facts.Args, c.After), arg)
}

func hasArgument(args []string, arg string) bool {
	return slices.ContainsFunc(args, func(have string) bool { return have == arg || strings.HasPrefix(have, arg+"=") })
}

func (c clue) appending(args ...string) Recipe {
	return c.with("added "+strings.Join(args, " "), func(r *Recipe) { r.After = append(r.After, args...) })
}

// required returns a line without what it marks as optional.
func required(line string) string {
	for range 3 {
		line = optional().ReplaceAllString(line, "")
	}
	return line
}

func (c clue) flags() []Recipe {
	var names []string
	for line := range strings.Lines(c.text) {
		if asksOption().MatchString(line) && !strings.HasPrefix(strings.TrimSpace(line), "-") || strings.Contains(line, "[required]") || strings.HasPrefix(line, "--") {
			names = append(names, flagName().FindAllString(required(line), 6)...)
		}
	}
	if match := bareOptions().FindStringSubmatch(c.text); match != nil {
		for name := range strings.SplitSeq(match[1], ",") {
			names = append(names, "--"+strings.Trim(name, " -"))
		}
	}
	var args []string
	for _, name := range names {
		if !c.has(name) && !slices.Contains(args, name) && name != "--help" && name != "--version" && name != "--stdio" && len(args) < 12 {
			args = append(args, name, c.valuesFor(name)[0])
		}
	}
	switch {
	case len(args) == 0:
		return nil
	case len(args) == 2:
		return []Recipe{c.appending(args...), c.appending(args[0])}
	}
	return []Recipe{c.appending(args...), c.appending(args[:2]...)}
}

func (c clue) positionals() []Recipe {
	var names []string
	for line := range strings.Lines(c.text) {
		// A usage line, or the first line of a help text that has the same form.
		if len(names) == 0 && (asksOption().MatchString(line) || len(names) == 0 && strings.HasPrefix(c.text, line)) {
			for _, match := range placeholder().FindAllStringSubmatch(required(line), 4) {
				if match[1] == "" && !strings.Contains(match[2], "command") {
					names = append(names, match[2])
				}
			}
		}
	}
	if match := bareRequired().FindStringSubmatch(c.text); match != nil && len(names) == 0 {
		names = slices.DeleteFunc(strings.Split(match[1]+match[2], ", "), func(name string) bool { return strings.HasPrefix(name, "-") || name == "command" })
	}
	if match := asksInProse().FindStringSubmatch(c.text); match != nil && len(names) == 0 {
		names = match[1:]
	}
	if len(names) == 0 {
		return nil
	}
	var args []string
	for _, name := range names {
		args = append(args, c.valuesFor(name)[0])
	}
	return []Recipe{c.appending(args...)}
}

// subcommand finds the command or flag that makes a general program a stdio server.
func (c clue) subcommand() []Recipe {
	if !showsUsage().MatchString(c.text) {
		return nil
	}
	return c.fromHelp(c.text)
}

func (c clue) fromHelp(help string) []Recipe {
	var found []Recipe
	if strings.Contains(help, "--stdio") && !c.has("--stdio") {
		found = append(found, c.appending("--stdio"))
	}
	if match := transport().FindStringSubmatch(help); match != nil && !c.has(match[1]) {
		found = append(found, c.appending(match[1], "stdio"))
	}
	var offered []string
	for _, match := range commandLine().FindAllStringSubmatch(help, 16) {
		offered = append(offered, match[1]+match[2])
	}
	for _, command := range []string{"stdio", "mcp", "mcp-server", "serve", "server", "start", "run"} {
		if slices.Contains(offered, command) && !c.has(command) {
			found = append(found, c.with("added the subcommand "+command, func(r *Recipe) { r.Before = append(r.Before, command) }))
		}
	}
	return found
}

var readmeEntry = lazy.Regexp(`"args"\s*:\s*(\[[^\]]*\])(?:[^{}]*"env"\s*:\s*(\{(?:[^{}]|\{[^{}]*\})*\}))?`)

// documented takes the arguments and variables from the client configs in the README.
func (c clue) documented() []Recipe {
	var found []Recipe
	for _, match := range readmeEntry().FindAllStringSubmatch(c.facts.Readme, 12) {
		var args []string
		if json.Unmarshal([]byte(match[1]), &args) != nil || slices.Contains(args, "--rm") {
			continue
		}
		own := slices.IndexFunc(args, func(arg string) bool { return c.facts.Name != "" && strings.Contains(arg, path.Base(c.facts.Name)) })
		if own > 0 && args[own-1] == "--from" {
			own++
		}
		if own < 0 || own >= len(args) || len(c.facts.Args) > 0 {
			own = len(args) - 1
		}
		args = c.sampled(args[min(own+1, len(args)):])
		names := slices.DeleteFunc(c.settable(variableName().FindAllString(match[2], 64)), func(name string) bool {
			return c.Env[name] != "" || !strings.Contains(match[2], `"`+name+`":`)
		})
		if len(args)+len(names) == 0 || len(found) == 3 {
			continue
		}
		found = append(found, c.with("followed its README: "+strings.Join(slices.Concat(names, args), " "), func(r *Recipe) {
			if len(args) > 0 {
				r.Before, r.After = nil, args
			}
			for _, name := range names {
				r.Env[name] = c.valuesFor(name)[0]
			}
		}))
	}
	return found
}

// sampled replaces the arguments that stand for a user's own values.
func (c clue) sampled(args []string) []string {
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		name := arg
		switch {
		case joined && strings.HasPrefix(flag, "-"):
			if standsIn().MatchString(value) {
				args[i] = flag + "=" + c.valuesFor(flag)[0]
			}
			continue
		case strings.HasPrefix(arg, "-") || !standsIn().MatchString(arg) || strings.Contains(arg, "://"):
			continue
		case i > 0 && strings.HasPrefix(args[i-1], "--"):
			name = args[i-1]
		case strings.HasSuffix(arg, ".db") || strings.HasSuffix(arg, ".sqlite"):
			name = "db"
		case strings.ContainsAny(arg, `/\`):
			name = "dir"
		}
		args[i] = c.valuesFor(name)[0]
	}
	return args
}

// guesses are for a failure that says nothing useful: the program's help, and the keys that its README names.
func (c clue) guesses() []Recipe {
	var found []Recipe
	if keys := c.documentedKeys(); len(keys) > 0 {
		found = append(found, c.setting(keys[:min(len(keys), 3)]))
	}
	if _, asked := c.helps[c.Program]; !asked && !showsUsage().MatchString(c.text) && !c.atLimit() {
		c.helps[c.Program] = plain(c.help(c.Recipe))
	}
	return append(found, c.fromHelp(c.helps[c.Program])...)
}
