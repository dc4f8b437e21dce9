//go:build !linux

package part

import (
	"io/fs"
	"time"
)

func ChangeTime(info fs.FileInfo) time.Time { return info.ModTime() }
