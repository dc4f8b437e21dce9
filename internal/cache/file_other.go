//go:build !unix

package cache

import (
	"io/fs"
	"os"
)

func roomOf(info fs.FileInfo) int64 { return info.Size() }

func ownerOf(fs.FileInfo) uint32 { return 0 }

func nextData(_ *os.File, at, _ int64) int64 { return at }
