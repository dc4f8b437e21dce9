package mcpb

import (
	"slices"
	"testing"
)

// A manifest that is taken gives a command, always the same, and no default of a sensitive setting.
func FuzzManifest(f *testing.F) {
	const settings = `,"user_config":{"a":{"sensitive":true,"default":"x"},"b":{"default":[1e9]},"c":{"type":"number","required":true,"min":2},"d":{"default":"${user_config.a}"}}}`
	f.Add([]byte(`{"server":{"entry_point":"s.py","mcp_config":{"command":"uv","args":["run","s.py","--x","${absent}","${user_config.a}"]}}` + settings))
	f.Add([]byte(`{"server":{"mcp_config":{"command":"${a}","env":{"A":"${user_config.b}${user_config.d}"},"platform_overrides":{"linux":{"args":[]}}}}` + settings))
	f.Fuzz(func(t *testing.T, content []byte) {
		m, err := Parse(content)
		if err != nil {
			return
		}
		argv, env := m.Launch("/app", "/home")
		for name, s := range m.Settings {
			if s.Sensitive {
				s.Default = "another"
				m.Settings[name] = s
			}
		}
		if argv2, env2 := m.Launch("/app", "/home"); len(argv) == 0 || slices.Contains(argv[1:], "") || !slices.Equal(argv, argv2) || !slices.Equal(env, env2) {
			t.Errorf("it starts with %q and %q, and then with %q and %q", argv, env, argv2, env2)
		}
	})
}
