package kubernetesreceiver

import (
	"cmp"
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"sync"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // the providers that kubectl has, such as oidc
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubeapi"
)

// kubeconfig makes connections as kubectl would. It reads the files each time, so that it finds new credentials.
type kubeconfig struct {
	paths, userAgent string

	mu sync.Mutex
	// context is kept from the first reading on, so that "kubectl config use-context" does not move us to another cluster.
	context string
	cluster string
}

func (k *kubeconfig) clusterName() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.cluster
}

func (k *kubeconfig) load() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules, rules.WarnIfAllMissing = nil, false // the first would write files
	if paths := filepath.SplitList(k.paths); len(paths) > 1 {
		rules.Precedence = paths
	} else {
		rules.ExplicitPath = k.paths
	}
	k.mu.Lock()
	context := k.context
	k.mu.Unlock()
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: context})
	cfg, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("this is not a pod, and there is no current context in " + strings.Join(rules.GetLoadingPrecedence(), ", "))
	} else if err != nil {
		return nil, err
	}
	merged, err := loader.RawConfig()
	if context = cmp.Or(context, merged.CurrentContext); merged.Contexts[context] != nil {
		k.mu.Lock()
		k.context, k.cluster = context, merged.Contexts[context].Cluster
		k.mu.Unlock()
	}
	if cfg.UserAgent = k.userAgent; cfg.ExecProvider != nil {
		cfg.ExecProvider.StdinUnavailable, cfg.ExecProvider.StdinUnavailableMessage = true, "a collector cannot answer a prompt"
	}
	return cfg, err
}

func (k *kubeconfig) apiServer() (*kubeapi.Connection, error) {
	cfg, err := k.load()
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(cfg)
	if err != nil {
		return nil, err
	}
	return connect(cfg, strings.TrimSuffix(server.String(), "/"))
}

func (k *kubeconfig) scheduler(s *SchedulerConfig) (*kubeapi.Connection, error) {
	endpoint, err := s.url()
	if err != nil {
		return nil, err
	}
	if endpoint.Scheme == "http" {
		return connect(&rest.Config{UserAgent: k.userAgent}, endpoint.String())
	}
	cfg, err := k.load()
	if err != nil {
		return nil, err
	}
	if s.TokenFile != "" {
		cfg = rest.AnonymousClientConfig(cfg)
		cfg.BearerTokenFile = s.TokenFile
	}
	if cfg.ServerName = s.TLS.ServerName; s.TLS.InsecureSkipVerify {
		cfg.Insecure, cfg.CAFile, cfg.CAData = true, "", nil
	} else if s.TLS.CAFile != "" {
		cfg.Insecure, cfg.CAFile, cfg.CAData = false, s.TLS.CAFile, nil
	}
	return connect(cfg, endpoint.String())
}

func connect(cfg *rest.Config, url string) (*kubeapi.Connection, error) {
	// Left to read these files itself, each transport would start a goroutine that never ends.
	if err := rest.LoadTLSFiles(cfg); err != nil {
		return nil, err
	}
	cfg.CAFile, cfg.CertFile, cfg.KeyFile = "", "", ""
	// This is the default. Naming it keeps the transport out of client-go's cache, so that it shares no dead connection.
	if cfg.Proxy == nil {
		cfg.Proxy = utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)
	}
	transport, err := rest.TransportFor(cfg)
	return &kubeapi.Connection{URL: url, Transport: transport, Close: func() { utilnet.CloseIdleConnectionsFor(transport) }}, err
}
