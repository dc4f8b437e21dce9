package list

import (
	"fmt"
	"strings"
	"testing"
)

// outcome is a row's target, or its error after "error: ".
func outcome(r Row) string {
	if r.Err != nil {
		return "error: " + r.Err.Error()
	}
	return r.Entry.Target
}

func expectRow(t *testing.T, name, content, want string) {
	t.Helper()
	list, _, err := read(t, name, content)
	if err != nil || len(list.Rows) != 1 {
		t.Errorf("%q gives %+v and %v", content, list, err)
		return
	}
	got := outcome(list.Rows[0])
	part, isError := strings.CutPrefix(want, "error: ")
	failsSo := isError && list.Rows[0].Err != nil && strings.Contains(got, part)
	if got != want && !failsSo {
		t.Errorf("%q gives %s, want %s", content, got, want)
	}
}

func TestAVersionBesideATargetPinsIt(t *testing.T) {
	const repository, image = "git+https://git.example/a", "oci:images.example:5000/a"
	digest := "sha256:" + strings.Repeat("a", 64)
	for _, test := range [][3]string{
		{"npm:@s/a", "2025.4.25", "npm:@s/a@2025.4.25"},
		{"npm:a", " v1.2.3", "npm:a@1.2.3"},
		{"npm:a", "^1.2", "npm:a@^1.2"},
		{"npm:a", "", "npm:a"},
		{"npm:a", "Latest", "npm:a"},
		{"npm:a@latest", "1.2.3", "npm:a@1.2.3"},
		{"npm:a@1.2.3", "v1.2.3", "npm:a@1.2.3"},
		{"npm:a@^1.0.0", "1.2.3", "npm:a@1.2.3"},
		{"npm:a@1.2.3", "1.x", "npm:a@1.2.3"},
		{"npm:a@1.0.0", "1.2.3", `error: asks for "1.0.0" and its version is "1.2.3"`},
		{"npm:a@^2", "1.2.3", "error: asks for"},
		{"npm:a@next", "1.2.3", "error: asks for"},
		{"npm:a", "2025-04-25", "error: format the column as text"},
		{"npm:a", "4/25/2025", "error: format the column as text"},
		{"npm:a", "see the wiki!", "error: is no version"},
		{"npm:a", "npm:b@1.0.0", "error: is no version"},
		{"pypi:A_b[cli]", "1.10", "pypi:A_b[cli]@1.10"},
		{"pypi:a", "1,2", "error: format the column as text"},
		{"pypi:a>=1", "1.10", "pypi:a@1.10"},
		{"pypi:a==1.0", "1.0.0", "pypi:a==1.0"},
		{"pypi:a==1.0", "1.1", "error: asks for"},
		{repository, "v1.2.3", repository + "#v1.2.3"},
		{repository + "#:sub", "v1", repository + "#v1:sub"},
		{repository + "#v1.2.3", "1.2.3", repository + "#v1.2.3"},
		{repository + "#abcdef0", "1.2.3", repository + "#abcdef0"},
		{repository + "#abcdef0", "1234abc", "error: asks for"},
		{repository + "#main", "1.2.3", "error: asks for"},
		{repository, "v1:other", "error: is no tag"},
		{image, "1.2.3", image + ":1.2.3"},
		{image + ":latest", digest, image + "@" + digest},
		{image + "@" + digest, "1.2.3", image + "@" + digest},
		{image + ":1.0", "1.2.3", "error: asks for"},
	} {
		target, version, want := test[0], test[1], test[2]
		expectRow(t, "a.csv", fmt.Sprintf("\ufeffName,Target,Version,Owner\r\nA,%s,\"%s\",platform", target, version), want)
		expectRow(t, "a.jsonl", fmt.Sprintf(`{"target": %q, "version": %q}`, target, version), want)
	}
}

func TestAVersionIsNotDroppedFromAnyForm(t *testing.T) {
	for _, test := range [][3]string{
		{"a.tsv", "Package\tApproved version\nnpm:a\t1.2.3\n", "npm:a@1.2.3"},
		{"a.csv", "target;Version (pinned);Latest version\nnpm:a;'1.2.3;2.0.0\n", "npm:a@1.2.3"},
		{"a.csv", "target,version\nnpm:a,N/A\n", "npm:a"},
		{"a.csv", "target,Node version,Latest version\nnpm:a,22,2.0.0\n", "npm:a"},
		{"a.csv", "target,Version in prod\nnpm:a,1.2.3\n", `error: the column "Version in prod" may hold its version`},
		{"a.csv", "target,Version in prod\nnpm:a@1.2.3,1.2.3\n", "npm:a@1.2.3"},
		{"a.csv", "target,version,commit\ngit+https://git.example/a,1.2.3,abcdef0\n", "git+https://git.example/a#abcdef0"},
		{"a.csv", "target,ref\ngit+https://git.example/a,v1\n", "git+https://git.example/a#v1"},
		{"a.csv", "ref\ngit+https://git.example/a\n", "git+https://git.example/a"},
		{"a.csv", "target,tag\nnpm:a,database\n", "npm:a"},
		{"a.csv", "npm:a,1.2.3\n", "error: may be the target's version"},
		{"a.csv", "target,args\nnpm:a,1.2.3\n", "npm:a"},
		{"a.json", `[{"Package": "pypi:a", "Version": 1.10, "description": "A."}]`, "pypi:a@1.10"},
		{"a.json", `[{"package": "npm:a", "version": "1.2.3", "description": "A."}]`, "npm:a@1.2.3"},
		{"a.json", `[{"target": "npm:a", "prodVersion": "1.2.3"}]`, "error: may hold its version"},
		{"a.json", `[{"target": "npm:a", "version": ["1.2.3"]}]`, "error: in the version"},
		{"a.txt", "npm:a 1.2.3\n", "error: may be the target's version"},
		{"a.txt", "pypi:a ==1.2 -- x\n", "error: may be the target's version"},
		{"a.txt", "npm:a --version 1.2.3\n", "error: may be the target's version"},
		{"a.txt", "npm:a -- 1.2.3\n", "npm:a"},
		{"a.txt", "npm:a 127.0.0.1\n", "npm:a"},
	} {
		expectRow(t, test[0], test[1], test[2])
	}
}

func TestAnExportThatEndsOnACursorIsNotWhole(t *testing.T) {
	pageWith := func(metadata string) string {
		return `{"servers":[{"name":"io.example/a","packages":[{"registryType":"npm","identifier":"a","version":"1.0.0"}]}],` + metadata + "}\n"
	}
	more, last := pageWith(`"metadata":{"nextCursor":"io.example/a:1.0.0"}`), pageWith(`"metadata":{"count":1}`)
	for content, wantCut := range map[string]bool{
		more: true, more + more: true, last + more: true, "[" + more + "," + more + "]": true,
		pageWith(`"metadata":{"next_cursor":"x"}`): true, pageWith(`"nextCursor":"x"`): true,
		last: false, more + last: false, more + `{"servers":null}`: false, more + `{"servers":[],"metadata":{}}`: false,
		pageWith(`"metadata":{"nextCursor":null}`): false, pageWith(`"metadata":{"nextCursor":""}`): false,
	} {
		list, _, err := read(t, "export.json", content)
		if err != nil {
			t.Fatal(err)
		}
		cut := strings.Contains(outcome(list.Rows[len(list.Rows)-1]), "the export is not whole")
		if cut != wantCut || outcome(list.Rows[0]) != "npm:a@1.0.0" {
			t.Errorf("%s gives %+v", content, list.Rows)
		}
	}
}
