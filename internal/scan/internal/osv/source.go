package osv

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"proofcell/internal/download"
	"proofcell/internal/fault"
	"proofcell/internal/stall"
)

const maxDownload = 4 << 30

// A visitor is given each JSON file of a source.
type visitor func(name string, content io.Reader) error

// display names a source without the credentials that an address may hold.
func display(source string) string {
	if !download.IsURL(source) {
		return source
	}
	address, err := url.Parse(source)
	if err != nil {
		return "a malformed URL"
	}
	address.User, address.RawQuery = nil, ""
	return address.String()
}

// readSource reads a zip file, at an address or on disk, a JSON file, or a folder of either.
func readSource(ctx context.Context, source, scratch string, visit visitor) error {
	if download.IsURL(source) {
		saved := filepath.Join(scratch, "download.zip")
		if err := fetch(ctx, source, saved); err != nil {
			return err
		}
		return readZip(ctx, saved, visit)
	}
	info, err := os.Stat(source)
	if err != nil {
		return fault.Input("%w", err)
	}
	if !info.IsDir() {
		return readFile(ctx, source, visit)
	}
	return fs.WalkDir(os.DirFS(source), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return fault.Input("%w", err)
		}
		if d.IsDir() || !strings.HasSuffix(name, ".json") && !strings.HasSuffix(name, ".zip") {
			return ctx.Err()
		}
		return readFile(ctx, filepath.Join(source, name), visit)
	})
}

func readFile(ctx context.Context, path string, visit visitor) error {
	if !strings.HasSuffix(path, ".json") {
		return readZip(ctx, path, visit)
	}
	f, err := os.Open(path)
	if err != nil {
		return fault.Input("%w", err)
	}
	return errors.Join(visit(path, f), f.Close(), ctx.Err())
}

func readZip(ctx context.Context, path string, visit visitor) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return fault.Input("%w", err)
	}
	defer func() { _ = archive.Close() }()
	for _, file := range archive.File {
		if !strings.HasSuffix(file.Name, ".json") {
			continue
		}
		content, err := file.Open()
		if err != nil {
			return fault.Input("%q: %w", file.Name, err)
		}
		if err := errors.Join(visit(file.Name, content), content.Close(), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// fetch saves an export. It changes by the hour, so no hash of it is known beforehand.
func fetch(ctx context.Context, address, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return fault.Input("%w", withoutAddress(err))
	}
	request.Close = true
	response, err := stall.Client.Do(request)
	if err != nil {
		return fmt.Errorf("%w; fetch it another way and name the local file", withoutAddress(err))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("HTTP status %d; check the URL, or name a local file", response.StatusCode)
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	size, err := io.Copy(f, io.LimitReader(response.Body, maxDownload+1))
	if size > maxDownload {
		err = fmt.Errorf("it is larger than %d GiB", maxDownload>>30)
	}
	return errors.Join(err, f.Close())
}

func withoutAddress(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
