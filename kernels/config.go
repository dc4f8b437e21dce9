package kernels

import (
	"embed"
	"fmt"
	"slices"
	"strings"
)

//go:embed config/*.config
var fragments embed.FS

// config returns the options that the architecture's kernel has over tinyconfig.
func (a architecture) config() (string, error) {
	var all strings.Builder
	for _, name := range []string{"common", a.goarch} {
		fragment, err := fragments.ReadFile("config/" + name + ".config")
		if err != nil {
			return "", err
		}
		all.Write(fragment)
	}
	return all.String(), nil
}

// checkConfig fails unless every option of want has the same value in got.
func checkConfig(want, got string) error {
	have := parseConfig(got)
	var lost []string
	for name, value := range parseConfig(want) {
		if have[name] == value {
			continue
		}
		if value == "" {
			value = "n"
		}
		lost = append(lost, name+"="+value)
	}
	if len(lost) == 0 {
		return nil
	}
	slices.Sort(lost)
	return fmt.Errorf("this source does not accept %s; use Linux %s", strings.Join(lost, ", "), series)
}

// parseConfig maps options to their values. One that is not set has the empty
// value, like one that is absent.
func parseConfig(text string) map[string]string {
	options := map[string]string{}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if name, ok := strings.CutSuffix(line, " is not set"); ok && strings.HasPrefix(name, "# CONFIG_") {
			options[strings.TrimPrefix(name, "# ")] = ""
		} else if name, value, ok := strings.Cut(line, "="); ok && strings.HasPrefix(name, "CONFIG_") {
			options[name] = value
		}
	}
	return options
}
