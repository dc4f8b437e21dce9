package rootfs

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"strings"

	"proofcell/rootfs/internal/loadable"
)

// privateNames match, in lower case and at any depth, what holds a user's
// secrets or history.
var privateNames = []string{
	".git", ".hg", ".svn", ".git-credentials",
	".env*", "*.env", ".dev.vars", ".mcp.json", ".claude", ".cursor", ".vscode", ".idea",
	".npmrc", ".yarnrc", ".yarnrc.yml", ".pypirc", "pip.conf", ".netrc", "_netrc", ".pgpass",
	".ssh", ".gnupg", ".aws", ".azure", ".gcloud", ".kube", ".docker", ".terraform", "*.tfstate", "*.tfvars",
	"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "*.key", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore",
	"credentials.json", "client_secret*.json", "service-account*.json", "service_account*.json",
}

// leaveOut reports whether an entry of a folder stays out of its image: because
// it is private, or because it was made for the host and is made anew in a cell.
func leaveOut(tree fs.FS, name string, info fs.FileInfo) bool {
	base := strings.ToLower(path.Base(name))
	if matchesAny(privateNames, base) {
		return true
	}
	switch {
	case base == "node_modules":
		m, err := readManifest(tree, path.Dir(name))
		return err == nil && (len(m.dependencies(false)) > 0 || m["workspaces"] != nil)
	case info.IsDir():
		return base == "__pycache__" || isFile(tree, name+"/pyvenv.cfg")
	case info.Mode().IsRegular():
		if path.Ext(base) != ".pem" {
			return false
		}
		content, err := readText(tree, name)
		return err != nil || bytes.Contains(content, []byte("PRIVATE KEY-----"))
	}
	return info.Mode().Type() != fs.ModeSymlink
}

// isOutput reports whether an entry of a folder is a report or the like that proofcell wrote,
// or the empty file that a shell has opened for the one to come.
func isOutput(tree fs.FS, name string, info fs.FileInfo) bool {
	if !info.Mode().IsRegular() {
		return false
	}
	if info.Size() == 0 {
		stdout, err := os.Stdout.Stat()
		return err == nil && os.SameFile(info, stdout)
	}
	return loadable.IsOutput(tree, name, info)
}
