package cgroup

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseHierarchies(t *testing.T) {
	const unified = "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
	for name, test := range map[string]struct {
		membership, mounts string
		want               []hierarchy
	}{
		"v2": {"0::/user.slice/a:b.scope\n", unified,
			[]hierarchy{{"/sys/fs/cgroup", "/sys/fs/cgroup/user.slice/a:b.scope", nil}}},
		"v1 in a container": {"3:cpu,cpuacct:/docker/1/job\n2:pids:/docker/1\n0::/\n",
			"1 0 0:1 / /cg rw - tmpfs cgroup rw\n" +
				"2 1 0:2 /docker/1 /cg/c\\040pu rw - cgroup cgroup rw,cpu,cpuacct\n" +
				"3 1 0:3 /docker/2 /cg/pids rw - cgroup cgroup rw,pids\n",
			[]hierarchy{{"/cg/c pu", "/cg/c pu/job", []string{"cpu", "cpuacct"}}}},
		"outside the namespace": {"0::/../other\n", unified, nil},
		"not mounted":           {"0::/\n", "", nil},
	} {
		if diff := cmp.Diff(test.want, parseHierarchies(test.membership, test.mounts), cmp.AllowUnexported(hierarchy{})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
