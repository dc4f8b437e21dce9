//go:build linux

package rootfs_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"proofcell/rootfs"
)

func TestGoModule(t *testing.T) {
	const goMod = "module example.test/dep\n"
	modules := httptest.NewServer(http.FileServer(http.Dir(files{
		"example.test/dep/@v/v1.0.0.info": `{"Version":"v1.0.0"}`,
		"example.test/dep/@v/v1.0.0.mod":  goMod,
		"example.test/dep/@v/v1.0.0.zip": string(files{
			"example.test/dep@v1.0.0/go.mod": goMod, "example.test/dep@v1.0.0/dep.go": "package dep\nconst Word = `module`",
		}.Zip(t)),
	}.Folder(t))))
	defer modules.Close()
	b := newBuilder(t)
	t.Setenv("GOPROXY", modules.URL+"/empty,"+modules.URL+",direct")
	t.Setenv("GONOPROXY", "none")
	image := built(t, b, files{
		"go.mod":             "module example.test/server\ngo 1.21\nrequire example.test/dep v1.0.0",
		"cmd/server/main.go": "package main\nimport `example.test/dep`\nfunc main() { println(dep.Word) }",
	}.Folder(t), rootfs.Options{}, "module", 1)
	if image.Ecosystem != "Go" || !strings.HasPrefix(image.RuntimeVersion, "go 1.") {
		t.Errorf("the image is %+v", image)
	}
}
