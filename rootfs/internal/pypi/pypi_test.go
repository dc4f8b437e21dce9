//go:build linux

package pypi

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-cmp/cmp"

	"proofcell/internal/testing/buildtest"
	"proofcell/rootfs/internal/pypi/installer"
)

func TestPythonRange(t *testing.T) {
	for _, c := range []struct{ specifiers, in, out string }{
		{">=3.10, <3.13", "3.12.9", "3.13.0"},
		{">3.10", "3.10.1", "3.9.1"},
		{"~=3.10", "3.12.0", "3.9.0"},
		{"~=3.10.2", "3.10.9", "3.11.0"},
		{"==3.11.*", "3.11.7", "3.12.0"},
		{">=3.8,!=3.9.*", "3.10.0", "3.9.2"},
	} {
		wanted, err := semver.NewConstraint(pythonRange(c.specifiers))
		buildtest.Must(t, err)
		if !wanted.Check(semver.MustParse(c.in)) || wanted.Check(semver.MustParse(c.out)) {
			t.Errorf("%q became %q, which should hold %s and not %s", c.specifiers, wanted, c.in, c.out)
		}
	}
}

func TestReadRequirements(t *testing.T) {
	var meta pyproject
	meta.Project.Dependencies = []string{"own[cli] (>=1)"}
	got, err := readRequirements(os.DirFS(buildtest.Files{
		"requirements.txt": "# note\r\n--index-url https://example.test\r\n-r more/a.txt\r\n-e .\r\na==1 \\\r\n --hash=sha256:00\r\n",
		"more/a.txt":       "b>=2; python_version < '4' # why\n-r ../requirements.txt\n",
	}.Folder(t)), meta)
	buildtest.Must(t, err)
	if diff := cmp.Diff([]string{"b>=2; python_version < '4'", "a==1   --hash=sha256:00", "own[cli] (>=1)"}, got.Lines); diff != "" {
		t.Error(diff)
	}
	for _, line := range []string{"./local", "a @ file:///etc/a.whl", "git+file:///a", "../a", "/etc", "-e lib", "a-1.tar.gz", "-r /etc/passwd", "-r ../x"} {
		if _, err := readRequirements(os.DirFS(buildtest.Files{"requirements.txt": line}.Folder(t)), meta); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}

// pip reads each requirement as one line, and none as an option.
func FuzzRequirements(f *testing.F) {
	f.Add("-i https://h.test\na[b] (>=1) ; python_version < '4' # why\nc==1 \\\n --hash=sha256:00\n-e ./lib\n-r requirements.txt\nd @ git+https://h.test/d\n-e .")
	f.Add("a @ file:///etc/a.whl")
	f.Add("a; os_name != ''\f--no-binary :all:")
	f.Add("a;\\")
	f.Fuzz(func(t *testing.T, text string) {
		files := fstest.MapFS{requirementsFile: {Data: []byte(text)}, "lib/setup.py": {}}
		r, err := readRequirements(files, pyproject{})
		if err != nil {
			return
		}
		for _, line := range r.Lines {
			isPath := line[0] == '/' || line[0] == '.'
			if line[0] == '-' || strings.ContainsAny(line, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029") || strings.HasSuffix(line, `\`) ||
				isPath && (!requirementsPlan(nil, r, pyproject{}).Builds || !strings.HasPrefix(line, installer.PackageDir)) {
				t.Errorf("pip is given %q", line)
			}
		}
	})
}
