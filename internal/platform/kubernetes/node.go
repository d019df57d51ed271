package kubernetes

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"

	"github.com/otel-headroom/headroom/internal/platform/fetch"
)

// APISource is the API server's name as a source of readings, on a host and for a cluster.
const APISource = "kubernetes"

// serviceAccount is where a pod finds its credentials.
const serviceAccount = "/var/run/secrets/kubernetes.io/serviceaccount/"

// Node is this host's Node object.
type Node struct {
	Name string
	// APIServer is the pod's own cluster if it has no URL.
	APIServer  fetch.Endpoint
	PoolLabels PoolLabels
}

// Pool asks the API server for the node's labels, and returns the partition that they name.
func (n Node) Pool(ctx context.Context) (string, error) {
	server, err := n.APIServer, error(nil)
	if server.URL == "" {
		if server, err = ownCluster(); err != nil {
			return "", err
		}
	}
	server.Accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1, application/json"
	// That version lets the server answer from its cache.
	node, err := fetch.GetJSON[struct {
		Metadata struct {
			Name   string
			Labels map[string]string
		}
	}](ctx, fetch.NewAPI(server), "/api/v1/nodes/"+url.PathEscape(n.Name)+"?resourceVersion=0")
	switch {
	case err != nil:
		return "", err
	case node.Metadata.Name != n.Name:
		return "", fmt.Errorf("get the node %s from %s: the reply is not that node", n.Name, server.URL)
	}
	return n.PoolLabels.PoolOf(node.Metadata.Labels), nil
}

func ownCluster() (fetch.Endpoint, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return fetch.Endpoint{}, errors.New("this is not a pod, so kubernetes.api_server must be set")
	}
	authority, err := fetch.ReadFile(serviceAccount + "ca.crt")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	return fetch.Endpoint{URL: "https://" + net.JoinHostPort(host, port), TokenFile: serviceAccount + "token", TLS: &tls.Config{RootCAs: roots}}, err
}
