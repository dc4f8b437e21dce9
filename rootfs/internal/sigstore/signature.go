package sigstore

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	_ "crypto/sha256"
	_ "crypto/sha512"
	"fmt"
)

func sum(hash crypto.Hash, data []byte) []byte {
	h := hash.New()
	h.Write(data)
	return h.Sum(nil)
}

// checkSignature takes the algorithms of Sigstore's registry. what names the signature in an error.
func checkSignature(key crypto.PublicKey, message, signature []byte, what string) error {
	digest := sum(crypto.SHA256, message)
	var holds bool
	switch key := key.(type) {
	case *ecdsa.PublicKey:
		// A larger curve has a larger hash, but older clients use SHA-256 with all.
		holds = ecdsa.VerifyASN1(key, digest, signature) ||
			key.Curve == elliptic.P384() && ecdsa.VerifyASN1(key, sum(crypto.SHA384, message), signature) ||
			key.Curve == elliptic.P521() && ecdsa.VerifyASN1(key, sum(crypto.SHA512, message), signature)
	case ed25519.PublicKey:
		holds = ed25519.Verify(key, message, signature)
	case *rsa.PublicKey:
		if bits := key.N.BitLen(); bits < 2048 || bits > 4096 {
			return fmt.Errorf("%s is by an RSA key of %d bits, which Sigstore does not use", what, bits)
		}
		holds = rsa.VerifyPKCS1v15(key, crypto.SHA256, digest, signature) == nil || rsa.VerifyPSS(key, crypto.SHA256, digest, signature, nil) == nil
	default:
		return fmt.Errorf("%s is by an unknown kind of key", what)
	}
	if !holds {
		return Invalid(what + " is wrong")
	}
	return nil
}
