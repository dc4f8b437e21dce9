package repair

import (
	"fmt"
	"strings"
	"testing"
)

func TestForUseKeepsTheRepairsAndDropsWhatWasMadeUp(t *testing.T) {
	audited := Recipe{
		Before: []string{"serve"},
		After:  strings.Fields("--transport stdio --org sample --key={secret} --stdio {dir}"),
		Env:    map[string]string{"API_KEY": "sk-{secret}", "REGION": "us-east-1", "MODE": "stdio", "OPENBLAS_NUM_THREADS": "1"},
		Files:  map[string]string{"/home/user/.acme/": "", "/app/keys.json": settingsFile},
		Memory: 1 << 30, Runtime: ">=22", Period: true, Populated: true,
	}
	for _, tt := range []struct{ args, names, want, lacking string }{
		{
			"", "", "[serve] [--transport stdio --stdio] map[MODE:stdio OPENBLAS_NUM_THREADS:1]",
			"-- --org VALUE|-- --key VALUE|an argument in place of {dir}|--env API_KEY=VALUE|--env REGION=VALUE|--copy SRC:/app/keys.json",
		},
		{
			"serve --transport=http --org acme --key k /data", "API_KEY REGION MODE", "[] [--stdio] map[OPENBLAS_NUM_THREADS:1]",
			"--copy SRC:/app/keys.json",
		},
	} {
		use, lacking := audited.ForUse(strings.Fields(tt.args), strings.Fields(tt.names))
		if got := fmt.Sprint(use.Before, use.After, use.Env); got != tt.want || strings.Join(lacking, "|") != tt.lacking {
			t.Errorf("with %q: got %s, lacking %q", tt.args, got, lacking)
		}
		if got := fmt.Sprint(use.Files, use.Memory, use.Period, use.Populated); got != "map[/home/user/.acme/:] 1073741824 true false" || use.Runtime != ">=22" {
			t.Errorf("with %q: got %s on %s", tt.args, got, use.Runtime)
		}
	}
}
