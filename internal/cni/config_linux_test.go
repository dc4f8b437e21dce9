package cni

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"proofcell/internal/fault"
)

func TestLoadLooksForTheIPAMPlugin(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("NETCONFPATH", dir)
	t.Setenv("CNI_PATH", dir)
	put := func(name, content string) error {
		return os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755)
	}
	const list = `{"cniVersion":"1.0.0","name":"a","plugins":[{"type":"bridge","ipam":{"type":"host-local"}},{"type":"tuning"}]}`
	if err := errors.Join(put("a.conflist", list), put("bridge", ""), put("tuning", "")); err != nil {
		t.Fatal(err)
	}
	if _, err := Load("a"); !fault.IsInput(err) || !strings.Contains(err.Error(), `needs the plugin "host-local"`) {
		t.Errorf("got %v, want an input fault that names the plugin", err)
	}
	if err := put("host-local", ""); err != nil {
		t.Fatal(err)
	}
	if _, err := Load("a"); err != nil {
		t.Error(err)
	}
}
