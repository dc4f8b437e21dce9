package kernels

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func serveFiles(t *testing.T, files map[string][]byte) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := files[r.URL.Path]; ok {
			_, _ = w.Write(content)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func sumOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func setRelease(t *testing.T, url string, kernel []byte) {
	releaseURL, releaseSum = url, sumOf(kernel)
	t.Cleanup(func() { releaseURL, releaseSum = "", "" })
}

// loopbackCandidates returns the default sources, with another in place of kernel.org.
func loopbackCandidates(t *testing.T, pinned Source) []Source {
	t.Helper()
	sources := Source{}.candidates()
	last, err := sources[len(sources)-1].resolve()
	if err != nil || last != (Source{pinnedURL, pinnedSum}) {
		t.Fatalf("the last resort is %v (%v), want the pinned source", last, err)
	}
	sources[len(sources)-1] = pinned
	return sources
}

func TestDefaultSources(t *testing.T) {
	ready := append(header(t, runtime.GOARCH), "ready"...)
	other := append(header(t, runtime.GOARCH), "other"...)
	url := serveFiles(t, map[string][]byte{"/ready": ready, "/swapped": append(slices.Clone(ready), 0), "/other": other})
	for name, c := range map[string]struct {
		release string
		want    []byte
		told    bool
	}{
		"no release":      {"", other, false},
		"a release":       {"/ready", ready, false},
		"a deleted asset": {"/gone", other, true},
		"a swapped asset": {"/swapped", other, true},
	} {
		t.Run(name, func(t *testing.T) {
			if c.release != "" {
				setRelease(t, url+c.release, ready)
			}
			told := false
			path, err := installFirst(t.Context(), newStore(t), loopbackCandidates(t, Source{url + "/other", sumOf(other)}), func(step string) {
				told = told || strings.Contains(step, "from source")
			})
			check(t, err)
			if got, err := os.ReadFile(path); !bytes.Equal(got, c.want) || told != c.told {
				t.Errorf("installed %q (%v) and told of the fallback: %v", got, err, told)
			}
		})
	}
}

func TestBothFailuresAreNamed(t *testing.T) {
	url := serveFiles(t, map[string][]byte{"/swapped": []byte("swapped")})
	setRelease(t, url+"/swapped", []byte("ready"))
	_, err := installFirst(t.Context(), newStore(t), loopbackCandidates(t, Source{url + "/gone", pinnedSum}), func(string) {})
	if err == nil || !strings.Contains(err.Error(), "not "+releaseSum) || !strings.Contains(err.Error(), "status 404") {
		t.Errorf("got %v, want the wrong hash and the missing source", err)
	}
}

func TestMirrorOfTheRelease(t *testing.T) {
	ready := header(t, runtime.GOARCH)
	url := serveFiles(t, map[string][]byte{"/mirror/kernel": ready, "/bad/kernel": append(slices.Clone(ready), 0)})
	setRelease(t, url+"/release/kernel", ready)
	_, err := Install(t.Context(), newStore(t), Source{Location: url + "/mirror/kernel"}, nil)
	check(t, err)
	if _, err := Install(t.Context(), newStore(t), Source{Location: url + "/bad/kernel"}, nil); err == nil || !strings.Contains(err.Error(), releaseSum) {
		t.Errorf("got %v, want a mismatch with the release's hash", err)
	}
}
