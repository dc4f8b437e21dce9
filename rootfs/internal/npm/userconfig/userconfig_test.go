//go:build linux

package userconfig

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"proofcell/internal/testing/buildtest"
)

func TestNPMRCSyntax(t *testing.T) {
	t.Setenv("TEST_SET", "v")
	values, err := readNPMRC(buildtest.Files{"npmrc": `a=x\;y\#z\\\q ; note
		b=${TEST_SET} \${TEST_SET} ${TEST_UNSET} [${TEST_UNSET?}]
		c='"a;b"'
		d="a\nb"` + "\re=1\n[section]\nf=1\n",
	}.Folder(t) + "/npmrc")
	buildtest.Must(t, err)
	want := map[string]string{"a": `x;y#z\\q`, "b": "v ${TEST_SET} ${TEST_UNSET} []", "c": "a;b", "d": "a\nb", "e": "1"}
	if diff := cmp.Diff(want, values); diff != "" {
		t.Error(diff)
	}
}
