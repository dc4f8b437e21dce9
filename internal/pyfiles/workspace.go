package pyfiles

import (
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"proofcell/internal/textfile"
)

// WorkspaceRoot returns the folder of the uv workspace above dir that dir is a member of, or "".
// The lock file and the settings of that folder are the ones that count for dir.
func WorkspaceRoot(dir string, read ReadFunc) string {
	for root := dir; root != path.Dir(root); {
		root = path.Dir(root)
		var manifest struct {
			Project map[string]any
			Tool    struct {
				UV struct {
					Workspace *struct{ Members, Exclude []string }
				}
			}
		}
		content, err := read(path.Join(root, "pyproject.toml"))
		if err == nil {
			content, err = textfile.Decode(content)
		}
		if err != nil || toml.Unmarshal(content, &manifest) != nil {
			continue
		}
		workspace := manifest.Tool.UV.Workspace
		if workspace == nil && manifest.Project == nil {
			continue
		}
		member := strings.TrimPrefix(dir, strings.TrimSuffix(root, "/")+"/")
		if workspace != nil && matches(workspace.Members, member) && !matches(workspace.Exclude, member) {
			return root
		}
		break
	}
	return ""
}

func matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = path.Clean(glob)
		if prefix, _, anyDepth := strings.Cut(glob, "**"); anyDepth {
			return strings.HasPrefix(name, prefix)
		}
		matched, _ := path.Match(glob, name) // a bad pattern matches nothing
		return matched
	})
}
