package part

import (
	"fmt"
	"io/fs"
	"os"
)

// Stamp returns a text that changes when any of the host's files does, or
// appears or goes. It follows links, and reads no content.
func Stamp(names ...string) string {
	var b []byte
	for _, name := range names {
		b = append(append(b, name...), 0)
		if info, err := os.Stat(name); err == nil {
			b = append(b, StampOf(info)...)
		}
	}
	return string(b)
}

// StampOf is Stamp for one file, less its name.
func StampOf(info fs.FileInfo) string {
	return fmt.Sprintln(info.Size(), info.Mode(), info.ModTime().UnixNano(), ChangeTime(info).UnixNano())
}
