//go:build unix

package cache

import (
	"io/fs"
	"syscall"
)

// roomOf counts blocks: a snapshot is mostly holes, and a tree mostly small files.
func roomOf(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }
