package vmm

import (
	"strings"
	"testing"

	"proofcell/internal/fault"
	"proofcell/internal/journal"
)

func TestStartRefusesBadConfig(t *testing.T) {
	for _, test := range []struct {
		want   string
		input  bool
		change func(*Config)
	}{
		{"no journal", false, func(c *Config) { c.Run = nil }},
		{"no firecracker", false, func(c *Config) { c.Programs = Programs{} }},
		{"no kernel", false, func(c *Config) { c.Kernel = "" }},
		{"no vsock port", false, func(c *Config) { c.Port = 0 }},
		{"0 drives", false, func(c *Config) { c.Drives = nil }},
		{"16 drives", false, func(c *Config) { c.Drives = make([]string, 16) }},
		{"33 CPUs", true, func(c *Config) { c.VCPUs = 33 }},
		{"1 MiB", true, func(c *Config) { c.MemoryMiB = 1 }},
		{"at most 30 arguments", false, func(c *Config) { c.InitArgs = make([]string, 31) }},
		{`"a b"`, false, func(c *Config) { c.InitArgs = []string{"a b"} }},
		{`"--"`, false, func(c *Config) { c.InitArgs = []string{"--"} }},
	} {
		config := Config{
			Programs: Programs{Firecracker: "firecracker"}, Kernel: "kernel", Drives: []string{"root"},
			VCPUs: 1, MemoryMiB: 64, Port: 1, Run: &journal.Run{},
		}
		test.change(&config)
		_, err := Start(t.Context(), config)
		if err == nil || !strings.Contains(err.Error(), test.want) || fault.IsInput(err) != test.input {
			t.Errorf("got %v, want an error with %q (of input: %v)", err, test.want, test.input)
		}
	}
}
