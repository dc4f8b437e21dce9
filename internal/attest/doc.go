// Package attest issues and verifies certificates: signed statements of what an
// audit found about one exact package.
//
// A certificate is a DSSE envelope around an in-toto v1 statement whose
// predicate is [Claims]. [Issue] makes one from a report, with SLSA provenance
// for the image in an envelope of its own. [Parse] reads one from bytes that
// anyone may have written, and [Certificate.Sign] adds a signature.
//
// Only [Certificate.Verify] gives out the claims, and only once the signatures
// hold. They quote the audited server, so whoever shows them must make them inert.
package attest
