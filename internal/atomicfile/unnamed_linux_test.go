package atomicfile

import (
	"io"
	"os"
	"path/filepath"
	"testing"
)

// What can be seen in the midst of a write is what SIGKILL would leave.
func TestAWriteInProgressHasNoName(t *testing.T) {
	dir := t.TempDir()
	for before := range 2 { // a new file, and then its replacement
		content, feed := io.Pipe()
		written := make(chan error)
		go func() { written <- Write(filepath.Join(dir, "file"), content, 0o644) }()
		_, _ = io.WriteString(feed, "half")
		if files, _ := os.ReadDir(dir); len(files) != before {
			t.Errorf("in the midst of it the folder holds %v", files)
		}
		_ = feed.Close()
		if err := <-written; err != nil {
			t.Fatal(err)
		}
		if files, _ := os.ReadDir(dir); len(files) != 1 || files[0].Name() != "file" {
			t.Errorf("after it the folder holds %v", files)
		}
	}
}
