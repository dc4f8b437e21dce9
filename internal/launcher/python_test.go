package launcher

import "testing"

func TestPythonVersions(t *testing.T) {
	for request, want := range map[string]string{
		"3.12": "==3.12.*", "3.12.4": "==3.12.*", "312": "==3.12.*", "cpython@3.9": "==3.9.*", "/usr/bin/python3.13": "==3.13.*",
		"cpython-3.12.3-linux-x86_64-gnu": "==3.12.*", ">=3.10, <3.13": ">=3.10,<3.13",
		"3": "", "python3": "", `C:\Python\python.exe`: "", "": "",
	} {
		if got, ok := PythonVersions(request); got != want || !ok {
			t.Errorf("%q gives %q, %v; want %q", request, got, ok, want)
		}
	}
	for _, request := range []string{"pypy3.10", "3.13t", "2.7", "graalpy"} {
		if got, ok := PythonVersions(request); ok {
			t.Errorf("%q was taken for CPython %q", request, got)
		}
	}
}
