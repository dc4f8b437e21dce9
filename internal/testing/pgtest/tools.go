package pgtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
)

// tools are PostgreSQL's programs, and the user that runs them.
type tools struct {
	dir   string
	owner *user.User // nil unless this process is root, which PostgreSQL refuses to run as
}

func findTools() (t tools, err error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if path, err := exec.LookPath("initdb"); err == nil && len(found) == 0 {
		found = []string{path}
	}
	if len(found) == 0 {
		return t, errors.New("PostgreSQL is not installed: run scripts/tools, or put initdb on PATH")
	}
	t.dir = filepath.Dir(found[len(found)-1])
	if os.Geteuid() == 0 {
		if t.owner, err = user.Lookup("nobody"); err != nil {
			return t, fmt.Errorf("find a user to run PostgreSQL as: %w", err)
		}
	}
	return t, nil
}

// give hands a file to the user that runs the server.
func (t tools) give(path string) error {
	if t.owner == nil {
		return nil
	}
	uid, err := strconv.Atoi(t.owner.Uid)
	if err != nil {
		return err
	}
	return os.Chown(path, uid, -1)
}
