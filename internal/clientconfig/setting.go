package clientconfig

import (
	"cmp"
	"strings"

	"proofcell/internal/lazy"
	"proofcell/internal/secret"
	"proofcell/internal/words"
)

// A setting is an argument or a variable of a registryPackage.
type setting struct {
	input
	Type, Name, ValueHint string
	Value, IsRequired     scalar
	Variables             map[string]setting
}

func (m *mapping) arguments(settings []setting) []string {
	var args []string
	for _, s := range settings {
		// Publishers write usage into the name, as in "--port <port>".
		flag, _, _ := strings.Cut(strings.TrimSpace(s.Name), " ")
		if s.Type == "positional" || s.Type != "named" && !strings.HasPrefix(flag, "-") || flag == "" {
			if value, ok := m.argumentCleaner("The argument ", cmp.Or(s.ValueHint, s.Name, "value")).settle(s); ok {
				args = append(args, value)
			}
			continue
		}
		if !strings.HasPrefix(flag, "-") {
			flag = "--" + flag
		}
		// Older listings repeat the flag in its value.
		s.Value = scalar(strings.TrimPrefix(string(s.Value), flag+" "))
		if string(s.Value) == flag {
			args = append(args, flag)
		} else if s.isSwitch(flag) {
			if on := cmp.Or(s.Value, s.Default, s.IsRequired); on.isTrue() {
				args = append(args, flag)
			}
		} else if value, ok := m.argumentCleaner("The value of ", flag).settle(s); ok {
			args = append(args, flag, value)
		}
	}
	return args
}

func (m *mapping) argumentCleaner(subject, name string) cleaner {
	return cleaner{mapping: m, where: subject + secret.Label(name)}
}

// isSwitch reports whether a named argument takes no value.
func (s setting) isSwitch(flag string) bool {
	if s.Format == "boolean" {
		return true
	}
	return s.Value == "" && s.Format == "" && s.ValueHint == "" && s.fill(flag) == "" || s.Value == "" && words.Among(flag, "--rm -i -y")
}

var templateVariable = lazy.Regexp(`\$?\{[\w.-]+\}`)

// settle returns the value of a setting, unless it is optional and has none.
func (c cleaner) settle(s setting) (string, bool) {
	if s.Value == "" {
		if !s.IsRequired.isTrue() && (s.Default == "" || s.IsSecret.isTrue()) {
			return "", false
		}
		value := cmp.Or(s.fill(cmp.Or(s.Name, s.ValueHint), s.ValueHint), plainValue)
		if value != string(s.Default) {
			c.note("%s was filled with a stand-in.", c.where)
			c.standsIn("")
		}
		return value, true
	}
	if s.IsSecret.isTrue() && !templateVariable().MatchString(string(s.Value)) {
		return c.detector().Hide(string(s.Value)), true
	}
	return templateVariable().ReplaceAllStringFunc(string(s.Value), func(ref string) string {
		name := strings.Trim(ref, "${}")
		v, declared := s.Variables[name]
		if !declared && ref[0] == '$' {
			return ref
		}
		c.note("%s is a template, which was filled with defaults or stand-ins.", c.where)
		if v.Default = cmp.Or(v.Value, v.Default); len(v.Default) > maxOwnValue {
			v.Default = ""
		}
		if s.IsSecret.isTrue() && ref == string(s.Value) {
			v.IsSecret = s.IsSecret
		}
		value := cmp.Or(v.fill(name), plainValue)
		if value != string(v.Default) {
			c.standsIn("")
		}
		return value
	}), true
}
