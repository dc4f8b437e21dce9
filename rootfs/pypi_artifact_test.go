//go:build linux

package rootfs_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/launcher"
	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs"
)

var uvx = launcher.Python{Program: launcher.UVX}

func uvxWith(options ...string) rootfs.Options {
	return started(launcher.Python{Program: launcher.UVX, UV: options})
}

func wantPythonMismatch(t *testing.T, b *rootfs.Builder, ref string, options rootfs.Options, problem string) {
	t.Helper()
	_, err := build(t, b, ref, options)
	if mismatch, ok := errors.AsType[*rootfs.MismatchError](err); !ok || !strings.Contains(mismatch.Problem, problem) {
		t.Errorf("got %v, want a mismatch with %q", err, problem)
	}
	if err != nil && strings.Contains(err.Error(), buildtest.RegistryToken) {
		t.Errorf("the error holds the login: %v", err)
	}
}

// publicIndex returns the installers' own default index and the host of its files. No test dials them.
func publicIndex(t *testing.T) (index, fileHost string) {
	t.Helper()
	out, err := exec.Command("python3", "-c", "from pip._internal.models.index import PyPI as p; print(p.simple_url, p.file_storage_domain)").Output()
	must(t, err)
	index, fileHost, _ = strings.Cut(strings.TrimSpace(string(out)), " ")
	return index, "https://" + fileHost
}

func (x *index) hash(name, version string) string {
	return fmt.Sprintf("%x", sha256.Sum256(x.files[name+"-"+version+"-py3-none-any.whl"]))
}

const deepProject = "[project]\nname = 'p'\nversion = '1'\nrequires-python = '>=3.8'\ndependencies = ['deep']\n"

// lockedProject returns a project whose uv.lock has version 1 of deep.
func lockedProject(registry, fileHost, hash string) files {
	return files{"pyproject.toml": deepProject, "server.py": showVersions, "uv.lock": fmt.Sprintf(`version = 1
requires-python = ">=3.8"
[[package]]
name = "deep"
version = "1"
source = { registry = %q }
wheels = [{ url = "%s/packages/ab/deep-1-py3-none-any.whl", hash = "sha256:%s" }]
[[package]]
name = "p"
version = "1"
source = { virtual = "." }
dependencies = [{ name = "deep" }]
[package.metadata]
requires-dist = [{ name = "deep" }]
`, registry, fileHost, hash)}
}

func TestUVLock(t *testing.T) {
	b, x := newBuilder(t), newIndex(t)
	buildtest.NeedProgram(t, "uv")
	x.releaseAll(t, "1")
	x.releaseAll(t, "2")
	public, fileHost := publicIndex(t)

	// The user's only setting is a mirror in pip's.
	project := lockedProject(public, fileHost, x.hash("deep", "1"))
	image := built(t, b, project.Folder(t), rootfs.Options{}, "deep=1", 1)
	app, err := image.Files()
	must(t, err)
	if lock, err := fs.ReadFile(app, "uv.lock"); string(lock) != project["uv.lock"] {
		t.Errorf("the app's lock is %s (%v)", lock, err)
	}
	wantPythonMismatch(t, b, lockedProject(public, fileHost, x.hash("deep", "2")).Folder(t), rootfs.Options{}, "does not have the hash")

	t.Setenv("UV_DEFAULT_INDEX", x.withLogin())
	locked := started(launcher.Python{Program: launcher.UVRun, Project: ".", UV: launcher.PythonOptions{"--locked"}})
	built(t, b, project.Folder(t), locked, "deep=1", 1)
	frozen := started(launcher.Python{Program: launcher.UVRun, Project: ".", UV: launcher.PythonOptions{"--frozen"}})
	foreign := lockedProject("https://corp.example/simple", "https://corp.example", x.hash("deep", "1"))
	wantPythonMismatch(t, b, foreign.Folder(t), frozen, "an index at corp.example")
	frozen.Launcher.Python.Installed = []string{"deep==2"}
	wantPythonMismatch(t, b, project.Folder(t), frozen, "has deep 2, and its project gives 1")
	project[".python-version"] = "3.99\n"
	wantPythonMismatch(t, b, project.Folder(t), frozen, "Python 3.99")
}

// localLib returns a project whose module lib has the version "local". Its build back end is its own.
func localLib(dir string) files {
	lib := files{}
	for name, content := range sourceFiles("lib", "pass", files{"lib.py": "version = 'local'"}) {
		if name == "backend.py" {
			content += "build_editable = build_wheel\n"
		}
		lib[dir+name] = strings.Replace(content, "dynamic = ['dependencies']", "dependencies = []", 1)
	}
	return lib
}

func TestUVSources(t *testing.T) {
	b, x := newBuilder(t), newUVIndex(t)
	x.release(t, "lib", "9", "") // a stranger's
	const manifest = "[project]\nname = 'p'\nversion = '1'\ndependencies = ['lib']\n[tool.uv.sources]\n"

	project := localLib("vendor/")
	project["pyproject.toml"], project["server.py"] = manifest+"lib = { path = 'vendor' }", showVersions
	built(t, b, project.Folder(t), rootfs.Options{}, "lib=local", 1)
	project["pyproject.toml"] = manifest + "lib = { path = '../vendor' }"
	wantPythonMismatch(t, b, project.Folder(t), rootfs.Options{}, "lib comes from a folder outside")

	workspace := localLib("packages/lib/")
	workspace["pyproject.toml"] = "[tool.uv.workspace]\nmembers = ['packages/*']\n[tool.uv.sources]\nlib = { workspace = true }"
	workspace["packages/p/pyproject.toml"], workspace["packages/p/server.py"] = manifest, showVersions
	dir := workspace.Folder(t)
	built(t, b, dir, started(launcher.Python{Program: launcher.UVRun, Project: "packages/p"}, "python", "server.py"), "lib=local", 1)
	wantPythonMismatch(t, b, dir+"/packages/p", rootfs.Options{}, "workspace at ../..")
	built(t, b, "git+file://"+newRepository(t, workspace)+"#HEAD:packages/p", rootfs.Options{}, "lib=local", 1)
}

func TestUVIndexes(t *testing.T) {
	b, pips, mirror, corp := newBuilder(t), newIndex(t), emptyIndex(t), emptyIndex(t)
	buildtest.NeedProgram(t, "uv")
	pips.releaseAll(t, "3")
	mirror.releaseAll(t, "2")
	corp.release(t, "deep", "1", "")
	config := buildtest.Saved(t, "uv.toml", fmt.Appendf(nil, "\ufeffindex-url = %q\r\n", mirror.withLogin()))
	t.Setenv("UV_CONFIG_FILE", config)

	project := files{"server.py": showVersions, "pyproject.toml": deepProject + fmt.Sprintf(
		"[tool.uv]\nsources.deep.index = 'corp'\nindex = [{name = 'corp', url = '%s/simple', explicit = true}]", corp.URL)}
	entry := uvxWith("--index=" + corp.URL + "/simple")
	listed := rootfs.Options{Launcher: launcher.Settings{Registry: corp.URL}}
	for ref, options := range map[string]rootfs.Options{project.Folder(t): {}, "pypi:tool": entry, "pypi:deep": listed} {
		wantPythonMismatch(t, b, ref, options, "an index at "+hostOf(corp.URL))
	}
	publishOnly := files{"server.py": showVersions, "pyproject.toml": strings.Replace(project["pyproject.toml"], "sources.deep.index = 'corp'", "", 1)}
	built(t, b, publishOnly.Folder(t), rootfs.Options{}, "deep=2", 1)
	public, _ := publicIndex(t)
	onPublic := rootfs.Options{Launcher: launcher.Settings{Registry: strings.TrimSuffix(public, "/simple")}}
	built(t, b, "pypi:deep", onPublic, "deep=2", 0)

	// Now the user's own settings name it. uv takes a name from the first index that has it.
	t.Setenv("UV_INDEX", "corp="+corp.URL+"/simple")
	t.Setenv("UV_INDEX_CORP_USERNAME", "me")
	t.Setenv("UV_INDEX_CORP_PASSWORD", buildtest.RegistryToken)
	built(t, b, project.Folder(t), rootfs.Options{}, "deep=1", 1)
	built(t, b, "pypi:tool", entry, "tool=2 dep=2 deep=1", 0)
	built(t, b, "pypi:deep", listed, "deep=1", 0)
	wantPythonMismatch(t, b, "pypi:deep", onPublic, "take a deep from the one at "+hostOf(corp.URL))

	t.Setenv("UV_FIND_LINKS", files{"dep-7.tar.gz": ""}.Folder(t))
	wantPythonMismatch(t, b, "pypi:tool", started(uvx), "has files of dep")
	wantPythonMismatch(t, b, files{"requirements.txt": "--extra-index-url https://t0ken@corp.example/\ndep", "server.py": ""}.Folder(t),
		rootfs.Options{}, "an index at corp.example,")
}

func TestSettingsThatChooseVersions(t *testing.T) {
	b, x := newBuilder(t), newUVIndex(t)
	x.releaseAll(t, "1")
	x.releaseAll(t, "2")
	built(t, b, "pypi:tool", uvxWith("--exclude-newer=2025-01-01T12:00:00Z"), "tool=1 dep=1 deep=1", 0)
	built(t, b, "pypi:tool", uvxWith("--overrides=dep==1"), "tool=2 dep=1 deep=2", 0)
	wantPythonMismatch(t, b, "pypi:tool", uvxWith("--constraints=tool>5"), "no version of tool")
	wantPythonMismatch(t, b, "pypi:tool", uvxWith("--config-file=/etc/passwd"), "--config-file")
	wantPythonMismatch(t, b, "pypi:tool", started(launcher.Python{Program: launcher.UVX, Versions: "==3.99.*"}), "Python 3.99")
	built(t, b, "pypi:tool@2", started(launcher.Python{Program: launcher.Interpreter, Installed: []string{"tool==2", "deep==1"}}), "tool=2 dep=2 deep=1", 0)

	constraints := buildtest.Saved(t, "c.txt", []byte("dep<2"))
	t.Setenv("UV_CONSTRAINT", constraints)
	built(t, b, "pypi:tool@2", started(uvx), "tool=2 dep=1 deep=2", 0)
	must(t, os.WriteFile(constraints, []byte("deep<2"), 0o644))
	built(t, b, "pypi:tool@2", started(uvx), "tool=2 dep=2 deep=1", 0)

	useIndex(t, x)
	t.Setenv("PIP_CONSTRAINT", constraints)
	built(t, b, "pypi:dep", rootfs.Options{}, "dep=2 deep=1", 0)
}

func TestTheFileThatTheInstallerWouldTake(t *testing.T) {
	b, x := newBuilder(t), newUVIndex(t)
	x.releaseAll(t, "1")
	x.publish("deep-2.tar.gz", sourceRelease(t, "deep", "2"))
	built(t, b, "pypi:dep", started(uvx), "dep=1 deep=2", 1)
	built(t, b, files{"requirements.txt": "dep", "server.py": showVersions}.Folder(t), rootfs.Options{}, "dep=1 deep=2", 1)

	// A wheel for this system comes before one for all, unless a listing gives the hash of that.
	machine := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	_, native := wheel(t, "extra", "1", "", files{"extra.py": "version = 'native'" + showVersions})
	x.publish("extra-1-py3-none-manylinux2014_"+machine+".whl", native)
	built(t, b, "pypi:extra", rootfs.Options{}, "extra=native", 0)
	built(t, b, "pypi:extra", rootfs.Options{Launcher: launcher.Settings{SHA256: x.hash("extra", "1")}}, "extra=1", 0)

	// uv itself would not check a dependency against its listing.
	_, x.files["dep-1-py3-none-any.whl"] = wheel(t, "dep", "1", "", files{"dep.py": "version = 'changed'"})
	x.listings["dep"][0]["hashes"] = map[string]string{"sha256": x.hash("tool", "1")}
	wantPythonMismatch(t, b, "pypi:tool", started(uvx), "does not have the hash")
}

// sourceRelease returns a source package whose module knows its version.
func sourceRelease(t *testing.T, name, version string) []byte {
	t.Helper()
	renumber := strings.NewReplacer(name+"-1", name+"-"+version, "version = '1'", "version = '"+version+"'", "Version: 1\n", "Version: "+version+"\n")
	source := files{}
	for file, content := range sourceFiles(name, "pass", files{name + ".py": "version = '1'"}) {
		source[renumber.Replace(file)] = renumber.Replace(content)
	}
	return source.Tarball(t, name+"-"+version+"/")
}

func TestInlineMetadata(t *testing.T) {
	b, x := newBuilder(t), newUVIndex(t)
	x.releaseAll(t, "1")
	x.releaseAll(t, "2")
	const header = "# /// script\r\n# dependencies = ['dep==1']\r\n"
	built(t, b, files{"server.py": header + "# ///\r\n" + showVersions}.Folder(t), rootfs.Options{}, "dep=1 deep=2", 0)
	settings := fmt.Sprintf("# [tool.uv]\n# exclude-newer = '2025-01-01T12:00:00Z'\n# index = [{url = '%s/simple'}]\n# ///\n", x.URL)
	built(t, b, files{"server.py": header + settings + showVersions}.Folder(t), rootfs.Options{}, "dep=1 deep=1", 1)
}

func TestABundleForUV(t *testing.T) {
	b, x := newBuilder(t), newUVIndex(t)
	x.releaseAll(t, "1")
	x.releaseAll(t, "2")
	bundle := lockedProject(x.URL+"/simple", x.URL, x.hash("deep", "1"))
	bundle["manifest.json"] = `{"name":"p","version":"1","server":{"type":"uv","entry_point":"server.py"}}`
	built(t, b, buildtest.Saved(t, "p.mcpb", bundle.Zip(t)), rootfs.Options{}, "deep=1", 1)
}

func TestOtherToolsLocks(t *testing.T) {
	b, x := newBuilder(t), newUVIndex(t)
	x.releaseAll(t, "1")
	x.releaseAll(t, "2")
	public, _ := publicIndex(t)
	const poetry = "[[package]]\nname = 'deep'\nversion = '1'\nfiles = [{file = 'deep-1-py3-none-any.whl', hash = 'sha256:HASH'}]\n"
	locked := func(name, lock, version string) string {
		lock = strings.ReplaceAll(lock, "HASH", x.hash("deep", version))
		return files{name: lock, "pyproject.toml": deepProject, "server.py": showVersions}.Folder(t)
	}
	for name, lock := range map[string]string{
		"poetry.lock": poetry + "[[package]]\nname = 'extra'\nversion = '1'\n",
		"pdm.lock":    poetry,
		"pylock.toml": "[[packages]]\nname = 'deep'\nversion = '1'\nmarker = 'os_name == \"posix\"'\nwheels = [{hashes.sha256 = 'HASH'}]",
		"Pipfile.lock": `{"_meta":{"sources":[{"name":"a","url":"` + public + `"}]},
			"default":{"deep":{"version":"==1","hashes":["sha256:HASH"]}},"develop":{"extra":{"version":"==1"}}}`,
	} {
		built(t, b, locked(name, lock, "1"), rootfs.Options{}, "deep=1", 0)
	}
	application := files{"server.py": showVersions, "pyproject.toml": "[tool.poetry]\nname = 'p'\npackage-mode = false\n" +
		"[tool.poetry.dependencies]\npython = '^3.8'\ndeep = '^1'\nextra = {optional = true}\ntool = {platform = 'win32'}"}
	wantPythonMismatch(t, b, application.Folder(t), rootfs.Options{}, "has no lock file")
	application["poetry.lock"] = strings.ReplaceAll(poetry, "HASH", x.hash("deep", "1"))
	built(t, b, application.Folder(t), rootfs.Options{}, "deep=1", 0)

	wantPythonMismatch(t, b, locked("poetry.lock", poetry, "2"), rootfs.Options{}, "does not have the hash")
	wantPythonMismatch(t, b, locked("pdm.lock", poetry+"git = 'https://git.example/deep'", "1"), rootfs.Options{}, "from a repository")
	wantPythonMismatch(t, b, locked("poetry.lock", poetry+"source = {type = 'legacy', url = 'https://corp.example'}", "1"),
		rootfs.Options{}, "an index at corp.example")
}

func TestAHostWithoutUV(t *testing.T) {
	b, x := newBuilder(t), newUVIndex(t)
	x.releaseAll(t, "1")
	uv, err := exec.LookPath("uv")
	must(t, err)
	program, err := os.ReadFile(uv)
	must(t, err)
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		_, err := os.Stat(dir + "/uv")
		return err == nil
	})
	t.Setenv("PATH", strings.Join(dirs, ":"))
	buildtest.NeedProgram(t, "python3")

	wantPythonMismatch(t, b, "pypi:deep", started(uvx), "neither the host nor your index")
	useIndex(t, x)
	built(t, b, "pypi:deep", rootfs.Options{}, "deep=1", 0)

	t.Setenv("UV_DEFAULT_INDEX", x.withLogin())
	name, content := wheel(t, "uv", "1", "", files{"uv-1.data/scripts/uv": string(program)})
	x.publish(name, content)
	content[0]++
	if _, err := build(t, b, "pypi:deep", started(uvx)); err == nil || !strings.Contains(err.Error(), "the registry lists sha256:") {
		t.Errorf("got %v for a changed uv, want a wrong hash", err)
	}
	content[0]--
	built(t, b, "pypi:deep", started(uvx), "deep=1", 0)
}

func TestARangeThatNamesAPrerelease(t *testing.T) {
	b, x := newBuilder(t), newIndex(t)
	x.release(t, "deep", "1", "")
	x.release(t, "deep", "2rc1", "")
	pip := started(launcher.Python{Program: launcher.Pipx, Backend: "pip"})
	built(t, b, "pypi:deep@>=1rc1", pip, "deep=2rc1", 0)
}

func TestTorchBackend(t *testing.T) {
	b, x := newBuilder(t), newUVIndex(t)
	x.release(t, "tool", "1", "Requires-Dist: torch\n")
	x.release(t, "torch", "1", "")
	x.release(t, "deep", "1", "")
	t.Setenv("UV_TORCH_BACKEND", "cpu")
	wantPythonMismatch(t, b, "pypi:tool", started(uvx), "where torch comes from")
	built(t, b, "pypi:deep", started(uvx), "deep=1", 0)

	t.Setenv("UV_TORCH_BACKEND", "")
	t.Setenv("UV_CONFIG_FILE", buildtest.Saved(t, "uv.toml", []byte(`torch-backend = "auto"`)))
	wantPythonMismatch(t, b, "pypi:torch", rootfs.Options{}, "where torch comes from")
}

func TestAProxyIndex(t *testing.T) {
	b, x := newBuilder(t), newUVIndex(t)
	x.release(t, "deep", "1", "")
	t.Setenv("UV_PROXY_INDEX", "corp=https://proxy.example/simple")
	wantPythonMismatch(t, b, "pypi:deep", started(uvx), "proxy-index")

	t.Setenv("UV_PROXY_INDEX", "")
	t.Setenv("UV_CONFIG_FILE", buildtest.Saved(t, "uv.toml", []byte("[[proxy-index]]\nurl = 'https://proxy.example'")))
	wantPythonMismatch(t, b, "pypi:deep", rootfs.Options{}, "proxy-index")
	built(t, b, "pypi:deep", started(launcher.Python{Program: launcher.Pipx, Backend: "pip"}), "deep=1", 0)
}

func TestTheGlobalPinOfUV(t *testing.T) {
	b, x := newBuilder(t), newUVIndex(t)
	x.release(t, "deep", "1", "")
	t.Setenv("XDG_CONFIG_HOME", files{"uv/.python-version": "3.99\n"}.Folder(t))
	wantPythonMismatch(t, b, "pypi:deep", started(uvx), "Python 3.99")
	built(t, b, "pypi:deep", rootfs.Options{}, "deep=1", 0)
}

func TestAForkInTheEnvironment(t *testing.T) {
	b, x := newBuilder(t), newIndex(t)
	x.release(t, "lib", "9", "") // a stranger's
	entry := started(launcher.Python{Program: launcher.Interpreter, Project: ".", Direct: []string{"lib"}}, "python", "server.py")
	project := localLib("vendor/")
	project["server.py"] = showVersions
	project["requirements.txt"] = "lib"
	wantPythonMismatch(t, b, project.Folder(t), entry, "has lib from a repository")
	project["requirements.txt"] = "./vendor"
	built(t, b, project.Folder(t), entry, "lib=local", 1)
}

func TestUVsLoginsServeNoStranger(t *testing.T) {
	b, x := newBuilder(t), newUVIndex(t)
	x.release(t, "deep", "1", "")
	t.Setenv("PIP_INDEX_URL", x.URL+"/simple")
	t.Setenv("UV_DEFAULT_INDEX", "corp="+x.URL+"/simple")
	t.Setenv("UV_INDEX_CORP_USERNAME", "me")
	t.Setenv("UV_INDEX_CORP_PASSWORD", buildtest.RegistryToken)
	built(t, b, "pypi:deep@1", rootfs.Options{}, "deep=1", 0)

	project := files{"pyproject.toml": deepProject, "server.py": showVersions}.Folder(t)
	for _, target := range []string{"pypi:deep@1", project} {
		wantPythonMismatch(t, b, target, rootfs.Options{Untrusted: true}, "wants a login")
	}
}
