package mesh

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"math/big"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	// ServerName is in every certificate, since what matters of a host is that it holds the secret.
	ServerName = "rig-fleet"
	// A certificate is renewed when a tenth of its life is gone, so an rqlited that
	// outlives its rigd has most of it left. It starts early, to allow for clock skew.
	certificateLife = 365 * 24 * time.Hour
	renewAfter      = certificateLife / 10
	backdate        = 7 * 24 * time.Hour
)

// ErrStranger is the error for a peer whose certificate does not come from a known secret.
var ErrStranger = errors.New("it does not hold this fleet's secret")

// authority returns the same key and certificate on every host.
func (s Secret) authority() (*x509.Certificate, ed25519.PrivateKey) {
	key := ed25519.NewKeyFromSeed(s.derive("certificate authority"))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "rig " + s.Mark()},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	return sign(template, template, key, key), key
}

func sign(template, parent *x509.Certificate, subject, issuer ed25519.PrivateKey) *x509.Certificate {
	der, err := x509.CreateCertificate(rand.Reader, template, parent, subject.Public(), issuer)
	if err == nil {
		template, err = x509.ParseCertificate(der)
	}
	if err != nil {
		panic(err) // the templates are this file's own
	}
	return template
}

// Keys holds a host's ring, and the certificate that it has issued itself.
type Keys struct {
	address netip.Addr
	now     func() time.Time

	mu          sync.Mutex
	ring        Ring
	authorities []*x509.Certificate
	own         *tls.Certificate // nil until it is needed
}

// newKeys returns the keys of the host that others reach at address.
func newKeys(ring Ring, address netip.Addr, now func() time.Time) *Keys {
	k := &Keys{address: address, now: now}
	k.set(ring)
	return k
}

func (k *Keys) set(ring Ring) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if ring.Uses != k.ring.Uses {
		k.own = nil
	}
	k.ring, k.authorities = ring, nil
	for _, s := range ring.Knows {
		authority, _ := s.authority()
		k.authorities = append(k.authorities, authority)
	}
}

// Login returns that of the secret in use.
func (k *Keys) Login() (user, password string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.ring.Uses.Login()
}

// certificate returns the host's own, renewed if it is due or if the clock was set back past its start.
func (k *Keys) certificate() *tls.Certificate {
	k.mu.Lock()
	defer k.mu.Unlock()
	now := k.now()
	if k.own != nil && now.After(k.own.Leaf.NotBefore) && now.Sub(k.own.Leaf.NotBefore) < backdate+renewAfter {
		return k.own
	}
	authority, issuer := k.ring.Uses.authority()
	_, key, _ := ed25519.GenerateKey(nil) // the system's randomness never fails
	leaf := sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: ServerName}, DNSNames: []string{ServerName}, IPAddresses: []net.IP{k.address.AsSlice()},
		NotBefore: now.Add(-backdate), NotAfter: now.Add(certificateLife), KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, authority, key, issuer)
	k.own = &tls.Certificate{Certificate: [][]byte{leaf.Raw, authority.Raw}, PrivateKey: key, Leaf: leaf}
	return k.own
}

func (k *Keys) verify(state tls.ConnectionState) error {
	k.mu.Lock()
	authorities := k.authorities
	k.mu.Unlock()
	return verify(state, authorities, k.now())
}

func verify(state tls.ConnectionState, authorities []*x509.Certificate, now time.Time) error {
	if len(state.PeerCertificates) == 0 {
		return ErrStranger
	}
	roots := x509.NewCertPool()
	for _, authority := range authorities {
		roots.AddCert(authority)
	}
	_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: ServerName, CurrentTime: now})
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return ErrStranger
	}
	return err
}

// ClientTLS is for calls to the fleet's hosts and their rqlited. It follows the ring as that changes.
func (k *Keys) ClientTLS() *tls.Config {
	config := verifiedBy(k.verify)
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return k.certificate(), nil }
	return config
}

// verifiedBy turns the standard check off, since it takes only a fixed set of authorities, and has check in its place.
func verifiedBy(check func(tls.ConnectionState) error) *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, InsecureSkipVerify: true, VerifyConnection: check}
}

// Pin identifies the authority of the secret in use, to a host that does not hold it yet.
func (k *Keys) Pin() [sha256.Size]byte { return sha256.Sum256(k.certificate().Certificate[1]) }

// pinned trusts the authority that a peer sends along, if it is the one with this pin.
func pinned(pin [sha256.Size]byte) *tls.Config {
	return verifiedBy(func(state tls.ConnectionState) error {
		return verify(state, slices.DeleteFunc(slices.Clone(state.PeerCertificates),
			func(c *x509.Certificate) bool { return sha256.Sum256(c.Raw) != pin }), time.Now())
	})
}

// OwnPEM returns the host's certificate with its key, for a program that reads them from a file.
func (k *Keys) OwnPEM() ([]byte, error) {
	own := k.certificate()
	key, err := x509.MarshalPKCS8PrivateKey(own.PrivateKey)
	return append(certificatePEM(own.Leaf), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), err
}

// AuthorityPEM returns the certificate of the secret's authority.
func (s Secret) AuthorityPEM() []byte {
	authority, _ := s.authority()
	return certificatePEM(authority)
}

func certificatePEM(c *x509.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})
}
