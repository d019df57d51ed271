package yarn

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// Endpoint is the base URL of one ResourceManager's web interface.
type Endpoint struct {
	scheme, host, port, path string
}

// ParseEndpoint takes a URL such as http://rm1:8088. It may have a path, as behind a gateway.
// Its errors do not repeat the URL, which may hold a password.
func ParseEndpoint(text string) (Endpoint, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return Endpoint{}, errors.New("want a URL such as http://rm1:8088")
	case u.User != nil:
		return Endpoint{}, errors.New("must not hold a user or password: use user, kerberos or auth")
	case u.RawQuery != "" || u.Fragment != "":
		return Endpoint{}, errors.New("must not have a query or a fragment")
	case strings.Contains(u.Path+"/", "/ws/v1/"):
		return Endpoint{}, errors.New("must be the base URL, without /ws/v1")
	}
	e := endpointOf(u)
	if port, err := strconv.ParseUint(e.port, 10, 16); err != nil || port == 0 {
		return Endpoint{}, errors.New("want a port from 1 to 65535")
	}
	return e, nil
}

func endpointOf(u *url.URL) Endpoint {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return Endpoint{u.Scheme, strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port), strings.TrimRight(u.EscapedPath(), "/")}
}

// Address is the endpoint without its scheme.
func (e Endpoint) Address() string {
	return strings.ReplaceAll(net.JoinHostPort(e.host, e.port), "%", "%25") + e.path // as before an IPv6 zone
}

func (e Endpoint) String() string { return e.scheme + "://" + e.Address() }

// serves reports whether u lies under e.
func (e Endpoint) serves(u *url.URL) bool {
	return strings.HasPrefix(endpointOf(u).String()+"/", e.String()+"/")
}
