package sigstore

import (
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	prototrustroot "github.com/sigstore/protobuf-specs/gen/pb-go/trustroot/v1"
	"github.com/sigstore/sigstore-go/pkg/root"
)

//go:embed trustroot/trusted_root.json
var publicRoot string

// PublicRoot returns the root of Sigstore's public instance, as it was when this binary was built.
var PublicRoot = sync.OnceValues(func() (*Root, error) { return ParseRoot([]byte(publicRoot)) })

// A Root lists the authorities and logs that are trusted, and for which times.
type Root struct{ trusted *root.TrustedRoot }

// ParseRoot reads a trusted_root.json. A root of a later version serves as far as the library knows its logs.
func ParseRoot(data []byte) (*Root, error) {
	listed := new(prototrustroot.TrustedRoot)
	if err := Decode(data, listed); err != nil {
		return nil, fmt.Errorf("it is not a Sigstore trusted root: %w", err)
	}
	if !strings.HasPrefix(listed.MediaType, "application/vnd.dev.sigstore.trustedroot") {
		return nil, errors.New("its mediaType is not that of a Sigstore trusted root")
	}
	listed.MediaType = root.TrustedRootMediaType01
	listed.Tlogs = slices.DeleteFunc(listed.Tlogs, isUnreadable)
	listed.Ctlogs = slices.DeleteFunc(listed.Ctlogs, isUnreadable)
	if len(listed.CertificateAuthorities) == 0 || len(listed.Tlogs) == 0 || len(listed.Ctlogs) == 0 {
		return nil, errors.New("it needs an entry in each of certificateAuthorities, tlogs and ctlogs, " +
			"and a log needs its hashAlgorithm, logId, and a publicKey with keyDetails and validFor")
	}
	trusted, err := root.NewTrustedRootFromProtobuf(listed)
	if err != nil {
		return nil, err
	}
	return &Root{trusted}, nil
}

func isUnreadable(log *prototrustroot.TransparencyLogInstance) bool {
	_, err := root.ParseTransparencyLogs([]*prototrustroot.TransparencyLogInstance{log})
	return err != nil
}

// covers reports whether a log is trusted for a time. Its period includes both ends.
func covers(log *root.TransparencyLog, at time.Time) bool {
	return !at.Before(log.ValidityPeriodStart) && (log.ValidityPeriodEnd.IsZero() || !at.After(log.ValidityPeriodEnd))
}
