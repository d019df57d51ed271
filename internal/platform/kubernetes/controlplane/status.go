package controlplane

import (
	"crypto/tls"
	"errors"
	"net/http"
	"slices"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubeapi"
)

const (
	remedySyncing     = "the API server's objects are still being listed"
	remedySettings    = "give the collector a kubeconfig or a service account; its log says what is wrong with the present one"
	remedyCredentials = "the API server refuses the collector's credentials: renew them"
	remedyCertificate = "the API server's certificate is not trusted: check the kubeconfig's certificate authority"
	remedyAbsent      = "the API server does not serve all of the resources, as while Kueue is being installed"
	remedyDown        = "the API server cannot be read; the collector's log gives the cause"
	remedyFlaw        = "some figures lack an object that cannot be read; the collector's log names it"
)

// part is one of the resources that make up a source, and what it means to be refused it.
type part struct {
	kubeapi.State
	refusedState  health.State
	refusedRemedy string
}

// isRefused reports whether a resource will stay out of reach until someone changes the cluster.
func isRefused(s kubeapi.State) bool { return s.Forbidden() || s.Absent() }

// isDown reports whether a resource fails for any other reason.
func isDown(s kubeapi.State) bool { return s.Phase == kubeapi.Failed && !isRefused(s) }

// isSettled reports whether there is no use in waiting for a resource, and so the others may be reported.
func isSettled(s kubeapi.State) bool { return s.Phase == kubeapi.Current || isRefused(s) }

// statusOf returns the worst state of the parts, with all their remedies.
func statusOf(source string, parts ...part) health.Status {
	status := health.Status{Source: source, State: health.OK}
	var remedies []string
	for _, p := range parts {
		state, remedy := p.verdict()
		if state == health.Failing {
			status.Err = errors.Join(status.Err, p.Err)
		}
		if state != health.OK && status.State != health.Failing {
			status.State = state
		}
		if !slices.Contains(remedies, remedy) {
			remedies = append(remedies, remedy)
		}
	}
	status.Remedy = health.JoinRemedies(remedies...)
	return status
}

func (p part) verdict() (health.State, string) {
	switch {
	case p.Phase == kubeapi.Syncing:
		return health.Unavailable, remedySyncing
	case p.Err == nil:
		return health.OK, ""
	case p.Phase == kubeapi.Current:
		return health.Failing, remedyFlaw
	case p.Forbidden():
		return p.refusedState, p.refusedRemedy
	case p.Absent():
		return p.refusedState, remedyAbsent
	case errors.Is(p.Err, kubeapi.ErrSettings):
		return health.Failing, remedySettings
	case kubeapi.StatusOf(p.Err) == http.StatusUnauthorized:
		return health.Failing, remedyCredentials
	case isUntrusted(p.Err):
		return health.Failing, remedyCertificate
	}
	return health.Failing, remedyDown
}

func isUntrusted(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}
