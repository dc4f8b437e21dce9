package part

import (
	"io/fs"
	"syscall"
	"time"
)

// ChangeTime returns when a file's inode last changed, which no tool can set back.
func ChangeTime(info fs.FileInfo) time.Time {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return time.Unix(stat.Ctim.Unix())
	}
	return info.ModTime()
}
