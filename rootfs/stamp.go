package rootfs

import (
	"fmt"
	"io/fs"
	"os"
)

// stamp returns a text that changes when any of the host's files does, or
// appears or goes. It follows links, and reads no content.
func stamp(names ...string) string {
	var b []byte
	for _, name := range names {
		b = append(append(b, name...), 0)
		if info, err := os.Stat(name); err == nil {
			b = append(b, stampOf(info)...)
		}
	}
	return string(b)
}

func stampOf(info fs.FileInfo) string {
	return fmt.Sprintln(info.Size(), info.Mode(), info.ModTime().UnixNano(), changeTime(info).UnixNano())
}
