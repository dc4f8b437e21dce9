//go:build !unix

package cache

import "io/fs"

func roomOf(info fs.FileInfo) int64 { return info.Size() }
