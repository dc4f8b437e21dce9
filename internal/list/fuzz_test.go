package list

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"proofcell/internal/fault"
	"proofcell/internal/inert"
	"proofcell/internal/ref"
	"proofcell/internal/textfile"
)

// Any file gives an input fault or well-formed rows, and any text survives as an argument or a secret.
func FuzzList(f *testing.F) {
	for _, seed := range []string{
		page, pageInALine, "# servers\nA=1 npm:a --env B={secret} --env C -- --x 'y z'\n./absent -- a\noci:./a:1\nnpm:b 'open",
		"sep=;\nOurs;;\nOwner; Target ;Arguments;ENV;priority\nme;npm:a;'--root {dir};\"A=1; B=x;y\";1,0\n;;;\nus;=\"npm:b\";#NAME?\n",
		"target,args,env,backend\nnpm:a,\"[\"\"a b\"\", 1]\",\"A=x y\nexport B='z'\nC\",gVisor\nnpm:b,\"open\nnpm:c,“x y”,{\"A\":\"1\"}\n",
		"pypi:a[x,y]\t\tA=1\n", "{\"target\": \"npm:a\"\n{\"Target\": \"npm:b\", \"env\": {\"A\": 1, \"B\": null}, \"settings\": [\"A=1\"]}\n\"npm:c\"\n7\n",
		"```json\n[// ours\n{\"target\":\"npm:a\",\"command\":\"node a\"},[\"npm:b\"],]\n```",
	} {
		f.Add([]byte(seed))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := textfile.Decode(data)
		if err != nil {
			return
		}
		for _, name := range []string{"a.txt", "a.csv"} {
			list, err := parse(filepath.Join(dir, name), text, maxRows)
			if err == nil {
				checkRows(t, list, 1+bytes.Count(text, []byte("\n")))
			} else if !fault.IsInput(err) {
				t.Errorf("%v is no input fault", err)
			}
		}
		checkCarried(t, string(text))
	})
}

func checkRows(t *testing.T, list *List, lines int) {
	last := 1
	for _, r := range list.Rows {
		e := r.Entry
		switch {
		case r.Line < 1 || r.Line > lines || r.Line < last:
			t.Errorf("a row is on line %d of %d, after one on line %d", r.Line, lines, last)
		case r.Err != nil && !fault.IsInput(r.Err):
			t.Errorf("%v is no input fault", r.Err)
		case r.Err == nil && (e.Target == "") == (e.Unauditable == ""),
			r.Err == nil && e.Target != "" && kindOf(e.Target) == ref.Local && !filepath.IsAbs(e.Target),
			slices.ContainsFunc(e.Launch().RevealEnv(), func(pair string) bool { return !assignment().MatchString(pair) }),
			slices.ContainsFunc(r.Variables, func(name string) bool { return strings.Contains(name, "=") }),
			inert.Line(r.String()) != r.String():
			t.Errorf("line %d gives %#v", r.Line, r)
		}
		last = r.Line
	}
}

// checkCarried writes a row as programs do, in JSON and in CSV.
func checkCarried(t *testing.T, value string) {
	secret := "hunter2" + value
	args, _ := json.Marshal([]string{value})
	env, _ := json.Marshal(map[string]string{"A": secret})
	forms := []string{fmt.Sprintf(`{"target":"npm:a","args":%s,"env":%s}`, args, env)}
	// A cell's typographic quotes are made plain, and so is a space between a quote and a comma.
	if plainPunctuation.Replace(value) == value && !strings.Contains(string(args), `" ,`) {
		var table strings.Builder
		if err := csv.NewWriter(&table).WriteAll([][]string{{"target", "args", "env"}, {"npm:a", string(args), string(env)}}); err != nil {
			t.Fatal(err)
		}
		forms = append(forms, table.String())
	}
	for _, form := range forms {
		list, err := parse("list", []byte(form), maxRows)
		if err != nil || len(list.Rows) != 1 {
			t.Fatalf("%q gives %v and %v", form, list, err)
		}
		r := list.Rows[0]
		if r.Err != nil || !slices.Equal(r.Entry.Args, []string{value}) || !slices.Equal(r.Entry.Launch().RevealEnv(), []string{"A=" + secret}) || !strings.HasSuffix(r.String(), `env ["A=…"]`) {
			t.Errorf("%q gives %#v", form, r)
		}
	}
}
