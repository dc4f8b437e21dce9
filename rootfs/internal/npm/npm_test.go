//go:build linux

package npm

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

func TestAnOversizedLockFileIsRefused(t *testing.T) {
	const lockFile = "package-lock.json"
	dir := buildtest.Files{"package.json": "{}", lockFile: "{}"}.Folder(t)
	buildtest.Must(t, os.Truncate(dir+"/"+lockFile, part.MaxText+1))
	_, err := readProject(nil, &plugin.Code{Files: os.DirFS(dir)})
	buildtest.WantInputFault(t, err, lockFile+" is over the limit")
}

func TestNoInstallScriptIsSkippedInSilence(t *testing.T) {
	const name, hooked = "/node_modules/a/package.json", `{"scripts":{"install":"x"}}`
	log := new(part.Log)
	app := part.NewFileSet()
	app.AddData(name, []byte(hooked+strings.Repeat(" ", part.MaxText)))
	_, err := installScripts(log, app, nil)
	buildtest.WantInputFault(t, err, name[1:]+`" is over the limit`)

	app.AddData(name, []byte(hooked))
	for i := range 40 {
		app.AddData(fmt.Sprintf("/node_modules/b%02d/package.json", i), []byte("{"))
	}
	scripts, err := installScripts(log, app, nil)
	buildtest.Must(t, err)
	if notes := log.Notes; len(scripts) != 1 || len(notes) != 33 ||
		!strings.HasPrefix(notes[0], "node_modules/b00/package.json cannot be read") || !strings.HasPrefix(notes[32], "further notes") {
		t.Errorf("the scripts are %v, and the notes %q", scripts, notes)
	}
}
