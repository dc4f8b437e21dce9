package worker

import (
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// freeDisk returns the bytes that can still be written under dir, or 0 if that is unknown.
func freeDisk(dir string) int64 {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil {
		return 0
	}
	return max(1, int64(fs.Bavail*uint64(fs.Bsize)))
}

// freeMemory returns the bytes that the host has available,
// within the limits of this process's cgroups, or 0 if that is unknown.
func freeMemory() int64 {
	info, _ := os.ReadFile("/proc/meminfo")
	_, rest, _ := strings.Cut(string(info), "MemAvailable:")
	kib, _, _ := strings.Cut(rest, "kB")
	free, _ := strconv.ParseInt(strings.TrimSpace(kib), 10, 64)
	free <<= 10
	groups, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(rest, ":")
		file := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller]
		for group = path.Join("/", group); file != ""; group = path.Dir(group) {
			text, _ := os.ReadFile(path.Join("/sys/fs/cgroup", controller, group, file))
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				free = min(free, limit)
			}
			if group == "/" {
				break
			}
		}
	}
	return free
}
