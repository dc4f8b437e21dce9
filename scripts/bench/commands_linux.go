package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"proofcell/internal/report"
	"proofcell/internal/testing/mcpregistrytest"
	"proofcell/internal/testing/registrytest"
	"proofcell/sandbox"
)

// commands times those that start no cell.
func (b *bench) commands(ctx context.Context) error {
	key := filepath.Join(b.work, "key")
	certificate := filepath.Join(b.work, "certificate")
	if err := prepare(b.own(ctx, "keygen", "--out", key)); err != nil {
		return err
	}
	audit, err := b.auditOnce(ctx, sandbox.Seccomp, "--sign", key+".key", "--certificate", certificate)
	if err != nil {
		return err
	}
	var stops []func()
	defer func() {
		for _, stop := range stops {
			stop()
		}
	}()
	sync := func(_ string, versions int) ([]string, error) {
		registry, stop := mcpregistrytest.Serve()
		stops = append(stops, stop)
		for i := range versions {
			registry.Publish(fmt.Sprintf("com.example/s%06d", i), "1.0.0", mcpregistrytest.NPM(tinyName(i), "1.0.0", ""))
		}
		return []string{"sync", registry.URL, "--db", "fleet.db"}, nil
	}
	for _, w := range []workload{
		{name: "reading a config", usual: 5, unit: "MB", prepare: configWithHistory},
		{name: "verify", usual: 100, unit: "certificates", prepare: copiesOf(certificate, key+".pub")},
		{name: "diff", usual: 100, unit: "reworded tools", status: 1, prepare: reworded(audit.Report)},
		{name: "sync", usual: 1000, unit: "versions", prepare: sync},
	} {
		if err := b.scale(w, func(args ...string) *exec.Cmd { return b.own(ctx, args...) }); err != nil {
			return err
		}
	}
	return nil
}

// lists times the commands that audit many servers, which are tiny ones from a registry on loopback.
func (b *bench) lists(ctx context.Context) error {
	registry := registrytest.Start()
	defer registry.Close()
	workloads := []workload{
		{name: "batch", usual: 3, unit: "servers", prepare: listOfTiny},
		{name: "protect", usual: 2, unit: "servers", prepare: configOfTiny},
	}
	for i := range 10 * workloads[0].usual {
		if err := registry.Publish(registrytest.Server(tinyName(i), nil)); err != nil {
			return err
		}
	}
	command := func(args ...string) *exec.Cmd {
		cmd := b.own(ctx, append(args, "--backend", sandbox.Seccomp)...)
		cmd.Env = append(cmd.Env, registry.Env(), "PROOFCELL_HOME="+filepath.Join(b.disk, "home"))
		return cmd
	}
	for _, w := range workloads {
		if err := b.scale(w, command); err != nil {
			return err
		}
	}
	return nil
}

func tinyName(i int) string { return "tiny-" + strconv.Itoa(i) }

func writeJSON(file string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	return errors.Join(err, os.WriteFile(file, data, 0o600))
}

type object = map[string]any

func tinyEntries(count int) object {
	entries := object{}
	for i := range count {
		entries[tinyName(i)] = object{"command": "npx", "args": []string{"-y", tinyName(i) + "@1.0.0"}}
	}
	return entries
}

// configWithHistory is as Claude Code keeps it. Undoing the protection that it lacks only reads it.
func configWithHistory(dir string, megabytes int) ([]string, error) {
	prompt := object{"display": strings.Repeat("Fix the \"build\".\n", 5), "pastedContents": object{}}
	projects := object{}
	for i := range megabytes * 10 {
		projects["/work/"+strconv.Itoa(i)] = object{"history": slices.Repeat([]object{prompt}, 560), "mcpServers": object{}}
	}
	config := object{"mcpServers": tinyEntries(5), "projects": projects}
	return []string{"protect", "config.json", "--undo"}, writeJSON(filepath.Join(dir, "config.json"), config)
}

func configOfTiny(dir string, servers int) ([]string, error) {
	config := object{"mcpServers": tinyEntries(servers)}
	return []string{"protect", "config.json", "--yes"}, writeJSON(filepath.Join(dir, "config.json"), config)
}

func listOfTiny(dir string, servers int) ([]string, error) {
	var targets []string
	for i := range servers {
		targets = append(targets, "npm:"+tinyName(i)+"@1.0.0")
	}
	args := []string{"batch", "list.json", "--out", "reports", "--db", "fleet.db"}
	return args, writeJSON(filepath.Join(dir, "list.json"), targets)
}

func copiesOf(certificate, key string) func(string, int) ([]string, error) {
	return func(dir string, count int) ([]string, error) {
		data, err := os.ReadFile(certificate)
		for i := 0; i < count && err == nil; i++ {
			err = os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), data, 0o600)
		}
		return []string{"verify", dir, "--key", key}, err
	}
}

// reworded gives two reports copies of a real one's tools, whose descriptions differ.
func reworded(real report.Report) func(string, int) ([]string, error) {
	return func(dir string, count int) ([]string, error) {
		args := []string{"diff"}
		for _, version := range []string{"old", "new"} {
			r := real
			r.Server.Tools = nil
			for i := range count {
				tool := real.Server.Tools[i%len(real.Server.Tools)]
				tool.Name += strconv.Itoa(i)
				tool.Description += " This is the " + version + " text."
				r.Server.Tools = append(r.Server.Tools, tool)
			}
			args = append(args, version+".json")
			if err := writeJSON(filepath.Join(dir, version+".json"), r); err != nil {
				return nil, err
			}
		}
		return args, nil
	}
}
