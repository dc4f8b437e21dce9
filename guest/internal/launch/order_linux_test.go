package launch

import (
	"reflect"
	"testing"
)

func TestOnlyAWholeOrderIsRead(t *testing.T) {
	want := Order{Root: "/r", Dir: "/d", Programs: []string{"/p"}, Argv: []string{"a", "", "\x00é"}, Env: []string{}, Filter: "f", ID: 1000, Tasks: 1 << 16, Cgroups: 3, Landlock: 1}
	data := want.Encode()
	if got, err := decode(data); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v: %v", got, err)
	}
	for size := range data {
		if got, err := decode(data[:size]); err == nil {
			t.Errorf("%d of %d bytes gave %+v", size, len(data), got)
		}
	}
}
