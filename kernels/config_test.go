package kernels

import (
	"regexp"
	"strings"
	"testing"
)

func TestFragments(t *testing.T) {
	option := regexp.MustCompile(`^(?:(CONFIG_\w+)=\S+|# (CONFIG_\w+) is not set)$`)
	for _, arch := range architectures {
		config, err := arch.config()
		if err != nil {
			t.Fatal(err)
		}
		seen := map[string]bool{}
		for line := range strings.SplitSeq(config, "\n") {
			if match := option.FindStringSubmatch(line); match != nil {
				name := match[1] + match[2]
				if seen[name] {
					t.Errorf("%s sets %s twice", arch.goarch, name)
				}
				seen[name] = true
			} else if strings.Contains(line, "CONFIG_") {
				t.Errorf("%s has the malformed line %q", arch.goarch, line)
			}
		}
		for _, sealed := range []string{"NETDEVICES", "MODULES", "IO_URING", "BPF_SYSCALL"} {
			if name := "CONFIG_" + sealed; !seen[name] || parseConfig(config)[name] != "" {
				t.Errorf("%s does not turn %s off", arch.goarch, name)
			}
		}
	}
}

func TestCheckConfig(t *testing.T) {
	const want = "CONFIG_A=y\n# CONFIG_B is not set\nCONFIG_C=4\n"
	if err := checkConfig(want, "CONFIG_C=4\nCONFIG_A=y\nCONFIG_D=y\n"); err != nil {
		t.Error(err)
	}
	if err := checkConfig(want, "CONFIG_B=y\nCONFIG_C=4\n"); err == nil || !strings.Contains(err.Error(), "CONFIG_A=y, CONFIG_B=n;") {
		t.Errorf("got %v, want the two lost options", err)
	}
}
