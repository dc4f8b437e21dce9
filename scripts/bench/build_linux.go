package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"proofcell/internal/cache"
	"proofcell/internal/testing/registrytest"
	"proofcell/rootfs"
	"proofcell/sandbox"
)

// build compares a new version's build with that from an empty cache, and a folder with one of ten times the files.
func (b *bench) build(ctx context.Context) error {
	for _, versions := range [][2]string{
		{"npm:@modelcontextprotocol/server-filesystem@2026.7.10", reference},
		{"pypi:mcp-server-time@2026.10.10", "pypi:mcp-server-time@2026.10.19"},
	} {
		registry, _, _ := strings.Cut(versions[1], ":")
		update := b.lastBuild(ctx, versions[:]...)
		if err := b.compare("a new version's build, "+registry, 0.5, update, "cold", b.lastBuild(ctx, versions[1])); err != nil {
			return err
		}
	}
	folder := workload{name: "an audit of a new folder", usual: 1000, unit: "files", prepare: folderOfModules}
	return b.scale(folder, func(args ...string) *exec.Cmd { return b.own(ctx, args...) })
}

// lastBuild builds targets in an empty cache, and times the last.
func (b *bench) lastBuild(ctx context.Context, targets ...string) trial {
	return func() (took time.Duration, err error) {
		home, err := os.MkdirTemp(b.disk, "")
		if err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(home)) }()
		host := b.host
		if host.Store, err = cache.At(home); err != nil {
			return 0, err
		}
		for _, target := range targets {
			began := time.Now()
			image, err := buildImage(ctx, host, target)
			if err != nil {
				return 0, err
			}
			took = time.Since(began)
			if err := image.Close(); err != nil {
				return 0, err
			}
		}
		return took, nil
	}
}

func buildImage(ctx context.Context, host sandbox.Host, name string) (*rootfs.Image, error) {
	target, err := rootfs.ParseTarget(name)
	if err != nil {
		return nil, err
	}
	runner, err := sandbox.Fastest(ctx, host)
	if err != nil {
		return nil, err
	}
	return (&rootfs.Builder{Cache: host.Store, Runner: runner}).Build(ctx, target, rootfs.Options{})
}

// folderOfModules is a tiny server beside modules that no cache has seen.
func folderOfModules(dir string, files int) ([]string, error) {
	server := registrytest.Server("modules", nil)
	err := errors.Join(
		writeJSON(filepath.Join(dir, "package.json"), server),
		os.WriteFile(filepath.Join(dir, server.Bin), []byte(server.Files[server.Bin]), 0o755))
	for i := 0; i < files && err == nil; i++ {
		folder := filepath.Join(dir, fmt.Sprint("lib", i/100))
		text := strings.Repeat(fmt.Sprintf("exports.f%d = (name) => [%q, name].join('/');\n", i, dir), 40)
		err = errors.Join(os.MkdirAll(folder, 0o755), os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".js")), []byte(text), 0o644))
	}
	return []string{"audit", dir, "--quiet", "--backend", sandbox.Seccomp}, err
}
