package rootfs

import (
	"io/fs"

	"proofcell/internal/ref"
	"proofcell/rootfs/internal/executable"
	"proofcell/rootfs/internal/folder"
	"proofcell/rootfs/internal/git"
	"proofcell/rootfs/internal/golang"
	"proofcell/rootfs/internal/mcpb"
	"proofcell/rootfs/internal/npm"
	"proofcell/rootfs/internal/npm/manifest"
	"proofcell/rootfs/internal/oci"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
	"proofcell/rootfs/internal/pypi"
)

// sources has the source of each kind of reference. Its errors are input faults.
var sources = map[ref.Kind]func(ref.Ref) (plugin.Source, error){
	ref.NPM:   npm.NewSource,
	ref.PyPI:  pypi.NewSource,
	ref.Git:   func(r ref.Ref) (plugin.Source, error) { return git.NewSource(r, markWorkspace), nil },
	ref.OCI:   oci.NewSource,
	ref.Local: localSource,
}

// ecosystems are asked about all code that does not settle its own. Where several
// recognise it, those with a manifest come first, and otherwise this order holds.
var ecosystems = []plugin.Ecosystem{
	executable.Recognise,
	npm.Recognise,
	pypi.Recognise,
	golang.Recognise,
}

// ecosystemsFor returns those that may recognise some code.
func ecosystemsFor(c *plugin.Code, o plugin.Options) []plugin.Ecosystem {
	switch {
	case c.Format == plugin.Wheel || c.Format == plugin.SourcePackage:
		return []plugin.Ecosystem{pypi.RecogniseDistribution}
	case c.Format == plugin.MCPBundle:
		return []plugin.Ecosystem{mcpb.Ecosystems{Node: npm.Recognise, Python: pypi.Recognise}.Recognise}
	case c.PythonMember != "" || o.Launcher.Python.Program != "":
		return []plugin.Ecosystem{pypi.Recognise}
	case c.Workspace != "":
		return []plugin.Ecosystem{npm.Recognise}
	}
	return ecosystems
}

// markWorkspace records in c that a folder of a repository is a member of an npm or uv workspace, if it is.
func markWorkspace(c *plugin.Code, files fs.FS, dir string) (bool, error) {
	member, err := manifest.IsWorkspace(files, dir)
	switch {
	case err != nil:
		return false, err
	case member && part.IsFolder(files, dir):
		c.Workspace = dir
	case pypi.IsWorkspaceMember(files, dir):
		c.PythonMember = dir
	default:
		return false, nil
	}
	return true, nil
}

func folderSource(dir string) folder.Source {
	return folder.Source{Dir: dir, Recognise: recognise, HasDependencies: manifest.HasDependencies}
}
