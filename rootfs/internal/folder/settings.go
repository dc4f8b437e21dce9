package folder

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"proofcell/internal/lazy"
	"proofcell/internal/words"
	"proofcell/rootfs/internal/part"
)

// loginLine matches a line of a package client's settings that gives a login, and nothing else.
var loginLine = lazy.Regexp(`^\s*"?(//[^\s=]*:)?(_authToken|_auth|_password|username|email|npmAuthToken|npmAuthIdent)"?\s*[=: ]\s*[^\s,]*\s*$`)

// hashOfSettings returns the hash of a package client's settings less their logins, which differ from user to user.
// The rest chooses versions, and can load code. It returns "" for another file, and for one that has only logins.
func hashOfSettings(tree fs.FS, name string) string {
	if !words.Among(strings.ToLower(path.Base(name)), ".npmrc .yarnrc .yarnrc.yml") {
		return ""
	}
	content, _ := part.ReadHead(tree, name, part.MaxText) // what the user cannot read, their client cannot either
	var kept []string
	for line := range strings.FieldsFuncSeq(string(content), func(r rune) bool { return r == '\r' || r == '\n' }) {
		if !loginLine().MatchString(line) {
			kept = append(kept, line)
		}
	}
	if len(kept) == 0 {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(kept, "\n"))))
}
