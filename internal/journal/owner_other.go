//go:build !unix

package journal

import "io/fs"

func ours(fs.FileInfo) bool { return true }
