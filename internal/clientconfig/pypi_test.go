package clientconfig

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
)

// pythonHome returns a home with some Python projects. The config's is "plain".
func pythonHome(t *testing.T) string {
	t.Helper()
	home := realPath(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	const site = "/.venv/lib/python3.12/site-packages/"
	for name, content := range map[string]string{
		"plain/c.txt":       "\xff\xfeb\x00<\x002\x00\r\x00\n\x00", // as PowerShell saves `pip freeze`
		"plain/r.txt":       "# why\nb==1 \\\n --hash=sha256:00\n-c c.txt\n",
		"plain/url.txt":     "b @ https://b.example/b.whl",
		"plain/index.txt":   "-i https://b.example\nb",
		"plain/outside.txt": "-r ../outside.txt",
		"plain/token.txt":   "ghp_" + strings.Repeat("a1B2", 9),
		"outside.txt":       "b",

		"p/pyproject.toml": "[project]", "p/uv.lock": "", "p/s.py": "",
		"p/.venv/pyvenv.cfg": "", "p" + site + "six-1.16.0.dist-info/RECORD": "",
		"p" + site + "p-1.dist-info/direct_url.json": "",

		"env/.venv/pyvenv.cfg": "", "env" + site + "acme_tides-2.0.dist-info/RECORD": "mcp_tides/__main__.py,,\n",

		"fork/.venv/pyvenv.cfg": "", "fork/requirements.txt": "", "fork/s.py": "",
		"fork" + site + "fork-1.dist-info/direct_url.json": `{"url":"file://` + filepath.ToSlash(home) + `/fork"}`,
		"fork" + site + "six-1.dist-info/direct_url.json":  `{"url":"https://me:pw@g.example/six"}`,

		"w/pyproject.toml":            "[tool.uv.workspace]\nmembers = ['packages/*']\nexclude = ['packages/b']",
		"w/packages/a/pyproject.toml": "[project]", "w/packages/a/s.py": "",
		"w/packages/b/pyproject.toml": "[project]",
	} {
		write(t, filepath.Join(home, name), content)
	}
	return home
}

func TestPythonSettings(t *testing.T) {
	home := pythonHome(t)
	for _, c := range []struct{ line, target, settings string }{
		{"uvx --from 'a<2' tool", "pypi:a@<2 bin[tool] unpinned", "program:uvx"},
		{"uvx -q -p python3.12 --prerelease allow --exclude-newer=2025-01-02T00:00:00Z a@1", "pypi:a@1",
			"program:uvx,versions:==3.12.*,uv:[--prerelease=allow,--exclude-newer=2025-01-02T00:00:00Z]"},
		{"UV_RESOLUTION=lowest UV_PRERELEASE=allow UV_NO_BUILD=0 UV_LINK_MODE=copy uvx --resolution highest a@1", "pypi:a@1",
			"program:uvx,uv:[--resolution=highest,--prerelease=allow]"},
		{"UV_INDEX=corp=https://me:pw@i.example/simple uvx -i https://j.example a@1", "pypi:a@1",
			"program:uvx,uv:[--index-url=https://j.example,--index=corp=https://i.example/simple]"},
		{"UV_OVERRIDE=c.txt uvx --with-requirements r.txt a@1", "pypi:a@1 with[b==1   --hash=sha256:00]",
			"program:uvx,uv:[--constraints=b<2,--overrides=b<2]"},
		{"uvx --from a[x]@git+https://g.example/a a", "git+https://g.example/a bin[a] unpinned", "program:uvx,extras:[x]"},
		{"PIP_CONSTRAINT=c.txt pipx run --pip-args '--pre --no-binary b' --cooldown 3 a==1", "pypi:a@1",
			"program:pipx,uv:[--prerelease=allow,--no-binary-package=b,--exclude-newer=P3D]," +
				"pip:[--pre,--no-binary=b,--uploaded-prior-to=P3D,--constraint=b<2]"},
		{"pipx run --pip-args=--prefer-binary a==1", "pypi:a@1", "program:pipx,backend:pip,pip:[--prefer-binary]"},

		{"uv run --directory ~/p --frozen --extra x tool", "/p run[tool]",
			"program:uv run,versions:==3.12.*,project:.,uv:[--frozen,--extra=x]"},
		{"uv run ~/p/s.py", "/p run[python s.py]", "program:uv run,versions:==3.12.*,project:.,script:s.py"},
		{"uv run --no-project --with b python ~/p/s.py", "/p run[python s.py] with[b]", "program:uv run"},
		{"uv run --with f f run ~/p/s.py", "/p run[f run s.py] with[f]", "program:uv run"},
		{"uv run --with f --with-editable ~/p f run ~/p/s.py", "/p run[f run s.py] with[f]", "program:uv run,editable:true"},
		{"uvx --from f==1 f run ~/p/s.py", "/p run[f run s.py] with[f==1]", "program:uvx"},
		{"uv run --no-sync --project ~/p tool", "/p run[tool]",
			"program:uv run,versions:==3.12.*,project:.,installed:[six==1.16.0],uv:[--frozen]"},
		{"uv run ~/w/packages/a/s.py", "/w run[python s.py]", "program:uv run,project:packages/a,script:packages/a/s.py"},
		{"uv --directory ~/w/packages/b run tool", "/w/packages/b run[tool]", "program:uv run,project:."},

		{"~/p/.venv/bin/python ~/p/s.py", "/p run[python s.py]",
			"program:python,versions:==3.12.*,project:.,installed:[six==1.16.0]"},
		{"~/fork/.venv/bin/python ~/fork/s.py", "/fork run[python s.py]", "program:python,versions:==3.12.*,project:.,direct:[six]"},
		{"~/env/.venv/bin/python -m mcp_tides", "pypi:acme_tides@2.0 run[python -m mcp_tides]",
			"program:python,versions:==3.12.*,installed:[acme_tides==2.0]"},
	} {
		e := mapped(filepath.Join(home, "plain"), c.line, nil, nil)
		var encoded strings.Builder
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(e.Launcher.Python); err != nil {
			t.Fatal(err)
		}
		settings := strings.Trim(strings.ReplaceAll(encoded.String(), `"`, ""), "{}\n")
		if target := filepath.ToSlash(strings.TrimPrefix(summary(e), home)); target != c.target || settings != c.settings {
			t.Errorf("%s\n got %s %s %s\nwant %s %s", c.line, target, settings, e.Unauditable, c.target, c.settings)
		}
	}
}

func TestPythonSettingsThatCannotBeFollowed(t *testing.T) {
	home := pythonHome(t)
	for line, want := range map[string]string{
		"uvx --find-links https://i.example a":          "--find-links may change",
		"uvx --a-future-option=1 a":                     "--a-future-option may change",
		"UV_CONFIG_FILE=uv.toml uvx a":                  "UV_CONFIG_FILE may change",
		"uvx --index ${env:INDEX} a":                    "--index may change",
		"pipx run --pip-args '-f /wheels' a":            "-f may change",
		"uvx --python pypy3.10 a":                       "no version of CPython",
		"uvx --with git+https://g.example/b a":          "no package of an index",
		"uvx -c ~/outside.txt a":                        "inside the config's project",
		"uvx -c outside.txt a":                          "inside the config's project",
		"uvx -c absent.txt a":                           "inside the config's project",
		"uvx --with-requirements url.txt a":             "holds other than",
		"uvx --with-requirements index.txt a":           "holds other than",
		"uvx --with-requirements token.txt a":           "holds other than",
		"uv run --project ~/w/packages/b ~/p/s.py":      "another project",
		"uv run --with-editable ~/w f run ~/p/s.py":     "--with-editable may change",
		"python -m mcp_tides":                           "no folder or virtual environment",
		"~/env/.venv/bin/python -m mcp_something_other": "no folder or virtual environment",
	} {
		if e := mapped(filepath.Join(home, "plain"), line, nil, nil); !strings.Contains(e.Unauditable, want) {
			t.Errorf("%s: got %s %q, want %q", line, summary(e), e.Unauditable, want)
		}
	}
}
