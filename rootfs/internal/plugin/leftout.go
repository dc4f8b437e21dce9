package plugin

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"proofcell/internal/fault"
	"proofcell/rootfs/internal/part"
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

// LeaveOut reports whether an entry of a folder stays out of its image: because
// it is private, or because it was made for the host and is made anew in a cell.
// hasDependencies tells whether the Node project in a folder has anything to install.
func LeaveOut(tree fs.FS, name string, info fs.FileInfo, hasDependencies func(tree fs.FS, dir string) bool) bool {
	base := strings.ToLower(path.Base(name))
	if part.MatchesAny(privateNames, base) {
		return true
	}
	switch {
	case base == "node_modules":
		return hasDependencies(tree, path.Dir(name))
	case info.IsDir():
		return base == "__pycache__" || part.IsFile(tree, name+"/pyvenv.cfg")
	case info.Mode().IsRegular():
		if path.Ext(base) != ".pem" {
			return false
		}
		content, err := part.ReadText(tree, name)
		return err != nil || bytes.Contains(content, []byte("PRIVATE KEY-----"))
	}
	return info.Mode().Type() != fs.ModeSymlink
}

// Unreadable returns the input fault for a folder of the host that cannot be read.
func Unreadable(dir string, err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.Input("read the folder %q: %w", dir, part.Inert(err))
}
