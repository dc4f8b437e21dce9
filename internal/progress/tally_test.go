package progress

import (
	"testing"
	"time"
)

func TestTimeLeftGoesByTheWorkOfThisRun(t *testing.T) {
	for _, test := range []struct {
		done, worked int
		want         string
	}{
		{900, 0, "900 of 1000 done"},
		{900, 10, "900 of 1000 done, about 10 min left"},
		{900, 900, "900 of 1000 done, about 7 s left"},
		{4, 4, "4 of 1000 done, about 4.2 h left"},
		{1000, 5, "1000 of 1000 done"},
	} {
		if got := tally(test.done, test.worked, 1000, time.Minute); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}
