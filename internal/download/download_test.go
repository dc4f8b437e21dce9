package download

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"proofcell/internal/fault"
)

const abcSum = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" // of "abc"

func TestSave(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/absent":
			w.WriteHeader(http.StatusNotFound)
		case "/cut":
			w.Header().Set("Content-Length", "100")
		}
		_, _ = w.Write([]byte(r.URL.Path[1:]))
	}))
	defer server.Close()
	address, dir := strings.Replace(server.URL, "//", "//user:hunter2@", 1), t.TempDir()
	path := filepath.Join(dir, "file")

	for name, want := range map[string]string{"/absent": "status 404", "/cut": "unexpected EOF", "/other": "its SHA-256 is"} {
		err := Save(t.Context(), path, address+name, abcSum)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q and no password", name, err, want)
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("%s left %v", name, left)
		}
	}
	if err := Save(t.Context(), path, address+"/abc", abcSum); err != nil {
		t.Fatal(err)
	}
	if got, err := Sum(path, ""); got != abcSum {
		t.Errorf("Sum() = %q, %v, want %q", got, err, abcSum)
	}
	if _, err := Sum(path, strings.Repeat("0", 64)); !fault.IsInput(err) {
		t.Errorf("a wrong sum gave %v, want an input error", err)
	}
}

func TestParseSum(t *testing.T) {
	for text, want := range map[string]string{
		abcSum: abcSum, "sha256:" + strings.ToUpper(abcSum): abcSum,
		"": "", abcSum[2:]: "", "zz" + abcSum[2:]: "",
	} {
		if got, err := ParseSum(text); got != want || fault.IsInput(err) != (want == "") {
			t.Errorf("ParseSum(%q) = %q, %v, want %q", text, got, err, want)
		}
	}
}
