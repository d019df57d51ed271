package yarn

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/spnego"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
)

// loginLifetime is how soon a changed keytab, krb5.conf or service key takes effect at the latest.
const loginLifetime = 10 * time.Minute

var canonicalize = regexp.MustCompile(`(?m)^[ \t]*dns_canonicalize_hostname\b.*`)

// Kerberos says whom to log in as.
type Kerberos struct {
	// Principal is in krb5.conf's default realm unless it names one.
	Principal string
	// Keytab and Config are paths.
	Keytab, Config string
	// Service is the server's principal without a realm. _HOST stands for the endpoint's host.
	Service string
}

// SPNEGO is an [http.RoundTripper] that sends a Kerberos token with each request.
type SPNEGO struct {
	next     http.RoundTripper
	settings Kerberos

	// turn guards the fields below. It is a channel so that a request can stop
	// waiting: an exchange with the KDC cannot be cancelled.
	turn    chan struct{}
	login   *client.Client
	expires time.Time
}

// NewSPNEGO checks the files that k names. It does not yet contact the KDC.
func NewSPNEGO(next http.RoundTripper, k Kerberos) (*SPNEGO, error) {
	if _, err := k.load(); err != nil {
		return nil, err
	}
	return &SPNEGO{next: next, settings: k, turn: make(chan struct{}, 1)}, nil
}

const maxKerberosFile = 16 << 20

func (k Kerberos) load() (*client.Client, error) {
	conf, confErr := loadKrb5Conf(k.Config)
	if confErr != nil {
		confErr = fmt.Errorf("kerberos::config_file %s: %w", k.Config, confErr)
	}
	keys := keytab.New()
	data, keysErr := hostfs.ReadFile(k.Keytab, maxKerberosFile)
	if keysErr != nil {
		keysErr = fmt.Errorf("kerberos::keytab: %w", keysErr)
	} else if keys.Unmarshal(data) != nil {
		// The library's error quotes the file, keys and all.
		keysErr = fmt.Errorf("kerberos::keytab: %s is not a valid keytab", k.Keytab)
	}
	if err := errors.Join(confErr, keysErr); err != nil {
		return nil, err
	}

	name, realm, qualified := strings.Cut(k.Principal, "@")
	if !qualified {
		realm = conf.LibDefaults.DefaultRealm
	}
	for _, entry := range keys.Entries {
		if entry.Principal.Realm == realm && strings.Join(entry.Principal.Components, "/") == name {
			// Active Directory does not offer FAST negotiation.
			return client.NewWithKeytab(name, realm, keys, conf, client.DisablePAFXFAST(true)), nil
		}
	}
	return nil, fmt.Errorf("kerberos::principal: %s has no key for %s@%s", k.Keytab, name, realm)
}

func loadKrb5Conf(path string) (*config.Config, error) {
	text, err := hostfs.ReadFile(path, maxKerberosFile)
	if err != nil {
		return nil, err
	}
	// The library refuses MIT's third value, "fallback". No name is looked up anyway.
	conf, err := config.NewFromString(canonicalize.ReplaceAllString(string(text), ""))
	if conf != nil && errors.As(err, &config.UnsupportedDirective{}) {
		err = nil // Kerberos 4 leftovers; the rest was read
	}
	return conf, err
}

// RoundTrip implements [http.RoundTripper].
func (s *SPNEGO) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	if err := s.await(ctx); err != nil {
		return nil, err
	}
	signed := req.Clone(ctx)
	done := make(chan error, 1)
	go func() {
		defer func() { <-s.turn }()
		done <- s.sign(signed)
	}()
	select {
	case <-ctx.Done():
		return nil, waitingForKDC(ctx)
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("kerberos: %w", err)
		}
		return s.next.RoundTrip(signed)
	}
}

// Close ends the login and its renewals.
func (s *SPNEGO) Close(ctx context.Context) error {
	if err := s.await(ctx); err != nil {
		return err
	}
	defer func() { <-s.turn }()
	s.logOut()
	return nil
}

func (s *SPNEGO) await(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return waitingForKDC(ctx)
	}
}

func waitingForKDC(ctx context.Context) error {
	return fmt.Errorf("kerberos: waiting for the KDC: %w", ctx.Err())
}

func (s *SPNEGO) sign(req *http.Request) error {
	if time.Now().After(s.expires) {
		// While the KDC is away, the old login's tickets still serve.
		if err := s.logIn(); err != nil && s.login == nil {
			return err
		}
		s.expires = time.Now().Add(loginLifetime)
	}
	service := strings.ReplaceAll(s.settings.Service, "_HOST", strings.TrimSuffix(req.URL.Hostname(), "."))
	if err := spnego.SetSPNEGOHeader(s.login, req, service); err != nil {
		return fmt.Errorf("get a ticket for %s: %w", service, err)
	}
	return nil
}

func (s *SPNEGO) logIn() error {
	login, err := s.settings.load()
	if err != nil {
		return err
	}
	if err := login.Login(); err != nil {
		return fmt.Errorf("log in as %s: %w", s.settings.Principal, err)
	}
	s.logOut()
	s.login = login
	return nil
}

func (s *SPNEGO) logOut() {
	if s.login != nil {
		s.login.Destroy()
	}
	s.login, s.expires = nil, time.Time{}
}
