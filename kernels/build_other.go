//go:build !linux

package kernels

import (
	"context"
	"errors"
)

func build(context.Context, architecture, string, string, func(string)) (string, error) {
	return "", errors.New("building a kernel needs Linux: run proofcell in Lima or WSL2")
}
