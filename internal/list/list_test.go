package list

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/fault"
)

func read(t *testing.T, name, content string) (*List, string, error) {
	dir := t.TempDir()
	if os.Mkdir(filepath.Join(dir, "my server"), 0o755) != nil || os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644) != nil {
		t.Fatal("cannot write the list")
	}
	list, err := Read(filepath.Join(dir, name))
	return list, dir, err
}

const (
	page = `{
  "servers": [
    {"server": {"name": "io.example/a", "packages": [{"registryType": "npm", "identifier": "a", "version": "1.0.0"}]},
     "_meta": {"io.modelcontextprotocol.registry/official": {"status": "active", "isLatest": false}}},
    {"server": {"name": "io.example/a", "packages": [{"registryType": "npm", "identifier": "a", "version": "2.0.0"}]},
     "_meta": {"io.modelcontextprotocol.registry/official": {"status": "active", "isLatest": true}}},
    {"server": {"description": "It has no name."}}
  ],
  "metadata": {"nextCursor": "x"}
}
`
	pageInALine = `{"servers":[{"server":{"name":"io.example/b","packages":[{"registryType":"pypi","identifier":"b","version":"1"}]}},` +
		`{"server":{"name":"io.example/gone"},"_meta":{"io.modelcontextprotocol.registry/official":{"status":"deleted"}}}]}`
)

// Each row is wanted as its line, and its fields or a part of its error.
func TestListsAreReadAsPeopleSaveThem(t *testing.T) {
	for _, test := range []struct {
		name, content string
		want          []string
	}{
		{"a.txt", "\ufeff# servers\r\n npm:a@1 \r\n\r\nNPM:b {dir} # why\rgit+https://h.example/r#v1:sub", []string{
			"2 npm:a@1 [] [] [] []", "4 npm:b [{dir}] [] [] []", "5 git+https://h.example/r#v1:sub [] [] [] []",
		}},
		{"a.txt", "A=hunter2 npm:a --env B={secret} --env C -- --x 'y z' D=1\nmy server -- a\nnpm:b 'hunter2\nhunter2\nhttps://me:hunter2@h/r\n./absent", []string{
			"1 npm:a [--x|y z|D=1] [B={secret}] [A=hunter2] [C]", "2 DIR/my server [a] [] [] []", "3 open quote", "4 is not npm:NAME", "5 no user or password", "6 no folder",
		}},
		{"a.txt", "sep=;\nOur servers;;\n\nOwner; Target ;Arguments;ENV\nme;npm:a;'--root {dir};\"A=1; B=x;y\"\n;;;\nyou;;;\nus;npm:b;#NAME?\n", []string{
			"5 npm:a [--root|{dir}] [] [A=1|B=x;y] []", "7 no target", "8 took it for a formula",
		}},
		{"a.csv", "target,args,env\nnpm:a,\"[\"\"a b\"\", 1]\",\"A=x y\nexport B='z'\nC\"\nnpm:b,\"open\nnpm:c,--name “x y”,{\"A\":\"1\"}\nnpm:d,,A=hunter2,B=2\nnpm:e,,A=my hunter2\n", []string{
			"2 npm:a [a b|1] [] [A=x y|B=z] [C]", "5 not closed", "6 npm:c [--name|x y] [] [A=1] []", "7 more than the 3 cells", "8 NAME=VALUE",
		}},
		{"a.txt", "npm:a@https://h.example/a.tgz?token=hunter2\npypi:https://h.example/a.whl?key=hunter2", []string{"1 a query", "2 a query"}},
		{"a.tsv", "pypi:a[x,y]\t\tA=1\nnpm:b\t-v\n", []string{"1 pypi:a[x,y] [] [] [A=1] []", "2 npm:b [-v] [] [] []"}},
		{"a.jsonl", "{\"target\": \"npm:a\", \"env\": {\"A\": \"hunter2\"\n{\"Target\": \"npm:b\", \"args\": [\"a\", 2], \"env\": {\"A\": 1, \"B\": null}}\n\n\"npm:c\"\n{\"args\": \"a\"}\n7\n" +
			`{"target": "npm:d", "args": "a 'b c'", "settings": ["MODE=x"]}`, []string{
			"1 not valid JSON", "2 npm:b [a|2] [] [A=1] [B]", "4 npm:c [] [] [] []", `5 no "target"`, "6 not an object", "7 npm:d [a|b c] [MODE=x] [] []",
		}},
		{"a.json", "```json\n// ours\n[\n  \"npm:a\",\n  {\"target\": \"npm:b\"},\n]\n```\n", []string{"4 npm:a [] [] [] []", "5 npm:b [] [] [] []"}},
		{"export.json", page + pageInALine, []string{"5 npm:a@2.0.0 [] [] [] []", `7 no "name"`, "11 pypi:b@1 [] [] [] []"}},
	} {
		list, dir, err := read(t, test.name, test.content)
		if err != nil {
			t.Errorf("%q: %v", test.content, err)
			continue
		}
		var got []string
		for _, r := range list.Rows {
			text := strings.Replace(r.Entry.Target, dir, "DIR", 1)
			public, private := r.Entry.Env, []string{}
			for _, v := range r.Entry.Private {
				if v.Public() {
					public = append(public, v.Reveal())
				} else {
					private = append(private, v.Reveal())
				}
			}
			for _, words := range [][]string{r.Entry.Args, public, private, r.Variables} {
				text += " [" + strings.Join(words, "|") + "]"
			}
			if r.Err != nil {
				text = r.Err.Error()
			}
			if got = append(got, fmt.Sprint(r.Line, " ", text)); strings.Contains(fmt.Sprint(r.String(), r.Err), "hunter2") || r.Err != nil && !fault.IsInput(r.Err) {
				t.Errorf("line %d shows as %s, with the error %v", r.Line, r, r.Err)
			}
		}
		if !slices.EqualFunc(got, test.want, func(got, want string) bool {
			line, part, _ := strings.Cut(want, " ")
			return strings.HasPrefix(got, line+" ") && strings.Contains(got, part)
		}) {
			t.Errorf("%q:\n got %q\nwant %q", test.content, got, test.want)
		}
	}
}

func TestAFileThatGivesNoRowSaysWhy(t *testing.T) {
	for content, want := range map[string]string{
		"# nothing\n":                   "lists no server",
		"target,args\n":                 "lists no server",
		"target,env,Env\nnpm:a,,\n":     `line 1: the column "env" is given twice`,
		"owner,what\nme,npm:a\n":        "line 2: the targets are not in the first column",
		page[:strings.Index(page, "]")]: "line 3",
	} {
		if _, _, err := read(t, "a.csv", content); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", content, err)
		}
	}
}

func TestAListOverALimitIsRefused(t *testing.T) {
	for _, form := range []struct{ start, row, end string }{
		{"", "npm:a\n", ""}, {"target,args\n", "npm:a,\n", ""}, {"", `{"target":"npm:a"}` + "\n", ""},
		{"[", `"npm:a",`, "]"}, {"", `[["npm:a"]]`, ""}, {"", "{\"target\":\"npm:a\"},\n", ""},
	} {
		rows := func(n int) []byte { return []byte(form.start + strings.Repeat(form.row, n) + form.end) }
		if list, err := parse("list", rows(3), 3); err != nil || len(list.Rows) != 3 {
			t.Errorf("%q gives %v and %v", rows(3), list, err)
		}
		if _, err := parse("list", rows(4), 3); !fault.IsInput(err) || !strings.Contains(err.Error(), "more than 3 rows") {
			t.Errorf("%q gives %v", rows(4), err)
		}
	}
	if _, err := parse("list", []byte(strings.Repeat("\n", maxFileLines+1)), maxRows); !fault.IsInput(err) || !strings.Contains(err.Error(), "20000000 lines") {
		t.Errorf("too many lines give %v", err)
	}
	if list, err := parse("list", []byte(`[[[[["npm:a"]]]]]`), maxRows); err != nil || fmt.Sprint(list.Rows[0].Err) != "it is nested more than 4 levels deep" {
		t.Errorf("deep arrays give %+v and %v", list, err)
	}
}
