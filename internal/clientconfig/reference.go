package clientconfig

import (
	"cmp"
	"strings"

	"proofcell/internal/lazy"
)

// workspaceMark stands for the project's folder until a path is resolved or
// replaced.
const workspaceMark = "${workspaceFolder}"

// reference matches ${NAME}, ${KIND:NAME}, ${NAME:-DEFAULT}, $NAME and %NAME%.
var reference = lazy.Regexp(`\$\{(?:[^{}]|\$\{[^{}]*\})+\}|\$[A-Z_][A-Z0-9_]+\b|%[A-Z][A-Z_]{2}[A-Z0-9_]*%`)

// An input is a value that a client would ask its user for.
type input struct {
	Default  scalar
	Choices  []scalar
	Format   string
	IsSecret scalar
}

// parseReference returns the name that a reference has, and what the config says
// of its value.
func (m *mapping) parseReference(ref string) (string, input) {
	body := strings.Trim(ref, "$%")
	if strings.HasPrefix(body, "{") {
		body = body[1 : len(body)-1]
	}
	name, fallback, _ := strings.Cut(body, ":-")
	if id, ok := strings.CutPrefix(name, "input:"); ok {
		return id, m.inputs[id]
	}
	name = strings.TrimPrefix(name, "env:")
	if own, ok := lookup(m.env, name); ok && !reference().MatchString(own) && len(own) <= maxOwnValue {
		fallback = own
	}
	return name, input{Default: scalar(fallback)}
}

// maxOwnValue bounds what each reference to one of the entry's variables adds.
const maxOwnValue = 512

// placeOf returns the path that a client's predefined variable stands for, or "".
func placeOf(name string) string {
	switch {
	case among(name, "HOME USERPROFILE userHome"):
		return "~"
	case among(name, "APPDATA LOCALAPPDATA"):
		return "~/AppData"
	case among(name, "workspaceFolder workspaceRoot workspacePath cwd PWD CLAUDE_PROJECT_DIR") || strings.HasPrefix(name, "workspaceFolder:"):
		return workspaceMark
	case among(name, "/ pathSeparator"):
		return "/"
	}
	return ""
}

// expandDefaults expands the references that the config itself answers. It serves
// names of packages and scripts, for which no value can be made up.
func (m *mapping) expandDefaults(s string) string {
	return reference().ReplaceAllStringFunc(s, func(ref string) string {
		name, in := m.parseReference(ref)
		if in.IsSecret.isTrue() || roleOf(name).secret() {
			return secretMark
		}
		return cmp.Or(placeOf(name), string(in.Default), ref)
	})
}

// expand replaces every reference in the value of a variable or flag.
func (m *mapping) expand(where, owner, s string) string {
	return reference().ReplaceAllStringFunc(s, func(ref string) string {
		name, in := m.parseReference(ref)
		if place := placeOf(name); place != "" {
			return place
		}
		m.note("%s refers to a value from outside the config, and got its default or a stand-in.", where)
		if reference().MatchString(string(in.Default)) {
			in.Default = ""
		}
		if ref != s {
			return cmp.Or(in.fill(name), plainValue)
		}
		return cmp.Or(in.fill(name, owner), secretMark)
	})
}

// plainValue is for a setting of which nothing is known.
const plainValue = "example"

// fill returns a value for an input that goes by the given names, or "" if they
// say nothing of it.
func (in input) fill(names ...string) string {
	isFile := among(in.Format, "filepath file_path")
	switch {
	case in.IsSecret.isTrue() && !isFile && !roleOf(names[0]).ends(addressWords):
		return decoyFor(string(in.Default))
	case in.IsSecret.isTrue():
	case in.Default != "" && roleOf(names[0]).secret() && !isBoolean(string(in.Default)) && !isFile:
		return decoyFor(string(in.Default))
	case in.Default != "":
		return string(in.Default)
	case len(in.Choices) > 0:
		return string(in.Choices[0])
	case in.Format == "boolean":
		return "false"
	}
	for _, name := range names {
		r := roleOf(name)
		switch {
		case isFile && r.secret():
			return dirMark + "/credentials.json"
		case isFile:
			return samplePath(r, "")
		case in.Format == "number" && !r.ends("port"):
			return "10"
		}
		if value := standIn(r); value != "" {
			return value
		}
	}
	return ""
}

const addressWords = "url uri endpoint dsn"

// standIn returns a value that fits a role, or "".
func standIn(r role) string {
	address := r.ends(addressWords) || r.has("connection") && r.ends("connection string")
	switch {
	case r.secret():
		return secretMark
	case address && r.has("mongo mongodb"):
		return "mongodb://localhost:27017/example"
	case address && r.has("redis"):
		return "redis://localhost:6379"
	case address && r.has("mysql mariadb"):
		return "mysql://example:" + secretMark + "@localhost:3306/example"
	case address && r.has("postgres postgresql pg database db connection"):
		return "postgresql://example:" + secretMark + "@localhost:5432/example"
	case address:
		return "https://example.com"
	case r.ends(folderWords + " path paths file repo repository"):
		return samplePath(r, "")
	case r.ends("port"):
		return "8080"
	case r.ends("host hostname"):
		return "localhost"
	case r.ends("domain"):
		return "example.com"
	case r.ends("email"):
		return "user@example.com"
	case r.ends("region"):
		return "us-east-1"
	case r.ends("transport"):
		return "stdio"
	case r.has("log") && r.ends("level"):
		return "info"
	case r.ends("timezone tz"):
		return "UTC"
	case r.ends("timeout ms ttl"):
		return "30000"
	case r.ends("limit count size retries seconds") || r.has("max min"):
		return "10"
	case r.ends("enabled disabled debug verbose only readonly") || r.starts(switchWords):
		return "false"
	case r.ends("id name user username org organization project team account database db schema bucket model profile owner env environment"):
		return plainValue
	}
	return ""
}
