//go:build linux

package rootfs_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"proofcell/internal/cache"
	"proofcell/internal/testing/buildtest"
	"proofcell/internal/testing/kvmtest"
	"proofcell/internal/testing/testenv"
	"proofcell/rootfs"
)

func layerOf(t *testing.T, content files) v1.Layer {
	t.Helper()
	packed := content.Tarball(t, "")
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed)), nil })
	must(t, err)
	return layer
}

// systemLayer holds what the default base of a target does.
func systemLayer(t *testing.T, target files, command string) v1.Layer {
	t.Helper()
	image := testenv.Image(t, target.Folder(t), rootfs.Options{Command: []string{command}})
	tree, err := rootfs.Tree(t.Context(), testenv.Host(t).Store, image.Parts[0])
	must(t, err)
	defer func() { must(t, tree.Close()) }()
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	must(t, w.AddFS(os.DirFS(tree.Dir)))
	must(t, w.Close())
	return static.NewLayer(packed.Bytes(), types.OCIUncompressedLayer)
}

func imageOf(t *testing.T, arch string, config v1.Config, layers ...v1.Layer) v1.Image {
	t.Helper()
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch, Config: config})
	must(t, err)
	image, err = mutate.AppendLayers(image, layers...)
	must(t, err)
	return image
}

func writeLayout(t *testing.T, dir string, image v1.Image) string {
	t.Helper()
	path, err := layout.Write(dir, empty.Index)
	must(t, err)
	must(t, path.AppendImage(image, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": "v1"})))
	return dir
}

func TestImageSources(t *testing.T) {
	config := v1.Config{Entrypoint: []string{"serve"}, Cmd: []string{"stdio"}, Env: []string{"PATH=/opt", "HOME=/root"}}
	image := imageOf(t, runtime.GOARCH, config, layerOf(t, files{"opt/serve": "right"}))
	foreign := imageOf(t, "s390x", config, layerOf(t, files{"opt/serve": "wrong"}))
	entry := func(image v1.Image, arch string) mutate.IndexAddendum {
		return mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}}
	}
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository, err := name.NewRepository(hostOf(server.URL) + "/a/b")
	must(t, err)
	must(t, remote.WriteIndex(repository.Tag("both"), mutate.AppendManifests(empty.Index, entry(foreign, "s390x"), entry(image, runtime.GOARCH))))
	must(t, remote.Write(repository.Tag("foreign"), foreign))
	digest, err := image.Digest()
	must(t, err)
	pinned, saved := repository.Digest(digest.String()).String(), filepath.Join(t.TempDir(), "saved.tar")
	must(t, tarball.WriteToFile(saved, repository.Tag("v1"), image))
	dir := writeLayout(t, t.TempDir(), image)

	b := newBuilder(t)
	for _, ref := range []string{repository.String() + ":both", pinned, saved, saved + ":v1", dir, dir + ":v1"} {
		got, err := build(t, b, "oci:"+ref, rootfs.Options{})
		must(t, err)
		all, err := got.Files()
		must(t, err)
		content, err := fs.ReadFile(all, got.Launch.Argv[0][1:])
		if string(content) != "right" || got.Launch.Argv[1] != "stdio" || len(got.Launch.Env) != 1 || len(got.Alternatives) != 1 {
			t.Errorf("%s starts %+v, which holds %q (%v)", ref, got.Launch, content, err)
		}
	}
	for ref, want := range map[string]string{
		repository.String() + ":foreign": "linux/s390x", repository.String() + ":absent": "404", dir + ":v2": `no image "v2"`,
		buildtest.Saved(t, "a.tar", files{"index.json": "-> " + dir + "/index.json"}.Tarball(t, "")):           "escapes",
		writeLayout(t, t.TempDir(), imageOf(t, runtime.GOARCH, config, layerOf(t, files{"../opt/serve": ""}))): "leads out",
		writeLayout(t, t.TempDir(), imageOf(t, runtime.GOARCH, v1.Config{})):                                   "no entrypoint",
	} {
		_, err := build(t, b, "oci:"+ref, rootfs.Options{})
		buildtest.WantInputFault(t, err, want)
	}

	layer := layerOf(t, files{"opt/serve": "listed"})
	dir = writeLayout(t, t.TempDir(), imageOf(t, runtime.GOARCH, config, layer))
	blob, err := layer.Digest()
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "blobs/sha256", blob.Hex), files{"opt/serve": "swapped"}.Tarball(t, ""), 0o644))
	if _, err := build(t, b, "oci:"+dir, rootfs.Options{}); !errors.As(err, new(*rootfs.IntegrityError)) {
		t.Errorf("got %v for a changed layer, want a wrong hash", err)
	}

	server.Close()
	_, err = build(t, b, "oci:"+pinned, rootfs.Options{})
	must(t, err)
}

func TestTheDigestOfAnImageThatNeedsACommand(t *testing.T) {
	image := imageOf(t, runtime.GOARCH, v1.Config{}, layerOf(t, files{"opt/serve": ""}))
	want, err := image.Digest()
	must(t, err)
	target, err := rootfs.ParseTarget("oci:" + writeLayout(t, t.TempDir(), image))
	must(t, err)
	store, err := cache.At(t.TempDir())
	must(t, err)
	if got, err := (&rootfs.Builder{Cache: store}).Digest(t.Context(), target); got != want.String() {
		t.Errorf("got %q (%v), want %s", got, err, want)
	}
}

func TestImagesWorkOnEveryBackEnd(t *testing.T) {
	// The folders stay, since the emulated host runs the test again.
	dir, folder := testenv.Dir(t, "rootfs-layout"), testenv.Dir(t, "rootfs-on-a-base")
	if !kvmtest.Emulated() {
		config := v1.Config{Entrypoint: []string{"sh", "run.sh"}, Cmd: []string{"argument"}, WorkingDir: "/app", Env: []string{"WORD=variable"}}
		writeLayout(t, dir, imageOf(t, runtime.GOARCH, config,
			systemLayer(t, files{"a": ""}, "sh"),
			layerOf(t, files{"app/run.sh": "touch written; echo $WORD $1 $PWD *", "app/gone": "", "etc/motd": "from the image"}),
			layerOf(t, files{"app/.wh.gone": "", ".wh.proc": "", ".wh.dev": "", ".wh.tmp": "", ".wh.home": "", ".wh.workspace": ""}),
		))
		must(t, os.WriteFile(folder+"/run.sh", []byte("echo $WORD $(cat /etc/motd)"), 0o644))
	}
	target := testenv.Image(t, "oci:"+dir, rootfs.Options{})
	based := testenv.Image(t, folder, rootfs.Options{Base: dir, Command: []string{"./run.sh"}})
	testenv.EachBackend(t, func(t *testing.T, backend string) {
		expect(t, testenv.Sandbox(t, backend), target, "variable argument /app run.sh written")
		expect(t, testenv.Sandbox(t, backend), based, "variable from the image")
	})
}

func TestInstallOnABase(t *testing.T) {
	b, x := newBuilder(t), newIndex(t)
	x.publish(wheel(t, "x", "1", "", files{"x.py": "import os; print(os.environ['WORD'])"}))
	base := writeLayout(t, t.TempDir(), imageOf(t, runtime.GOARCH, v1.Config{Env: []string{"WORD=based"}}, systemLayer(t, files{"a": ""}, "python3")))
	built(t, b, "pypi:x", rootfs.Options{Base: base}, "based", 0)
	_, err := build(t, b, files{"index.js": ""}.Folder(t), rootfs.Options{Base: base})
	buildtest.WantInputFault(t, err, "the base has none")
}
