package batch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"proofcell/internal/attest"
	"proofcell/internal/catalogue"
	"proofcell/internal/report"
)

func TestTheFoldersCertificateBindsItsReport(t *testing.T) {
	check := func(errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	ctx, dir := t.Context(), t.TempDir()
	key, keyErr := attest.CreateKeys(filepath.Join(dir, "key"), filepath.Join(dir, "pub"))
	out, outErr := openFolder(filepath.Join(dir, "out"))
	db, err := catalogue.Open(ctx, filepath.Join(dir, "db"))
	check(keyErr, outErr, err)
	defer out.close()
	defer func() { check(db.Close()) }()
	whole := &report.Report{Schema: report.Schema, Verdict: report.Pass, Target: report.Target{Ref: "npm:a", Digest: "sha256:" + strings.Repeat("a", 64)}}
	id, addErr := db.Add(ctx, whole, nil)
	public, err := attest.Issue(whole.Withheld(), key, time.Now(), time.Hour)
	check(addErr, err)
	check(db.StoreCertificate(ctx, &catalogue.Certificate{Issued: *public, KeyID: key.Public().ID(), ResultID: id}))

	r, row := &run{db: db, out: out}, &Row{file: "a.json"}
	if check(r.export(ctx, id, row)); row.Certificate != "" {
		t.Error("the folder got the certificate on the report's public part")
	}
	r.Key, r.Validity = key, time.Hour
	check(r.export(ctx, id, row))
	text, textErr := os.ReadFile(filepath.Join(out.path, row.Report))
	envelope, readErr := os.ReadFile(filepath.Join(out.path, row.Certificate))
	c, err := attest.Parse(envelope)
	check(textErr, readErr, err)
	_, err = c.Verify(attest.Requirements{Keys: []*attest.PublicKey{key.Public()}, Report: text}, time.Now())
	check(err)
}
