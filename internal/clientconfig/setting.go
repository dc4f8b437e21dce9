package clientconfig

import (
	"cmp"
	"strings"

	"proofcell/internal/lazy"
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
			if value, ok := m.settle(s, "The argument "+label(cmp.Or(s.ValueHint, s.Name, "value"))); ok {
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
		} else if value, ok := m.settle(s, "The value of "+label(flag)); ok {
			args = append(args, flag, value)
		}
	}
	return args
}

// isSwitch reports whether a named argument takes no value.
func (s setting) isSwitch(flag string) bool {
	if s.Format == "boolean" {
		return true
	}
	return s.Value == "" && s.Format == "" && s.ValueHint == "" && s.fill(flag) == "" || s.Value == "" && among(flag, "--rm -i -y")
}

var templateVariable = lazy.Regexp(`\$?\{[\w.-]+\}`)

// settle returns the value of a setting, unless it is optional and has none.
func (m *mapping) settle(s setting, where string) (string, bool) {
	if s.Value == "" {
		if !s.IsRequired.isTrue() && (s.Default == "" || s.IsSecret.isTrue()) {
			return "", false
		}
		value := cmp.Or(s.fill(cmp.Or(s.Name, s.ValueHint), s.ValueHint), plainValue)
		if value != string(s.Default) {
			m.note("%s was filled with a stand-in.", where)
		}
		return value, true
	}
	if s.IsSecret.isTrue() && !templateVariable().MatchString(string(s.Value)) {
		return cleaner{mapping: m, where: where}.hide(string(s.Value)), true
	}
	return templateVariable().ReplaceAllStringFunc(string(s.Value), func(ref string) string {
		name := strings.Trim(ref, "${}")
		v, declared := s.Variables[name]
		if !declared && ref[0] == '$' {
			return ref
		}
		m.note("%s is a template, which was filled with defaults or stand-ins.", where)
		if v.Default = cmp.Or(v.Value, v.Default); len(v.Default) > maxOwnValue {
			v.Default = ""
		}
		if s.IsSecret.isTrue() && ref == string(s.Value) {
			v.IsSecret = s.IsSecret
		}
		return cmp.Or(v.fill(name), plainValue)
	}), true
}
