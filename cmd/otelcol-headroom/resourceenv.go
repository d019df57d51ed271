package main

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/collector/confmap"

	"github.com/otel-headroom/headroom/receiver/headroomreceiver"
	"github.com/otel-headroom/headroom/semconv"
)

const (
	resourceVariable = "OTEL_RESOURCE_ATTRIBUTES"
	clusterVariable  = "HEADROOM_CLUSTER"
)

// environmentResource is what the environment says of the place that this collector reports.
type environmentResource struct {
	// These stand in for the receivers' settings of the same meaning.
	cluster, partition, hostName string
	// added are for every resource that does not have them.
	added map[string]string
}

// resourceFrom returns all that it can read, and an error that names the rest.
func resourceFrom(getenv func(string) string) (environmentResource, error) {
	attributes, err := parseResourceAttributes(getenv(resourceVariable))
	r := environmentResource{
		cluster: attributes[string(semconv.ClusterNameKey)], partition: attributes[string(semconv.PartitionKey)],
		hostName: attributes[string(semconv.HostNameKey)], added: attributes,
	}
	if cluster := strings.TrimSpace(getenv(clusterVariable)); cluster != "" {
		r.cluster = cluster
	}
	delete(attributes, string(semconv.ClusterNameKey))
	delete(attributes, string(semconv.PartitionKey))

	// The collector's own pod or user, if added to a resource that has none, would be taken for a workload's.
	defaults := confmap.New()
	errs := []error{err, defaults.Marshal(headroomreceiver.NewFactory().CreateDefaultConfig())}
	for key := range attributes {
		if key == string(semconv.SchedulerNameKey) || key != string(semconv.HostNameKey) && defaults.IsSet("resource_attributes::"+key) {
			delete(attributes, key)
			errs = append(errs, fmt.Errorf("%s is for Headroom to set, as it says which workload or scheduler a series is of", key))
		}
	}
	return r, errors.Join(errs...)
}

// parseResourceAttributes reads "a=1,b=x%20y". It leaves out an entry that is wrong, or has no value.
func parseResourceAttributes(list string) (map[string]string, error) {
	attributes := map[string]string{}
	var errs []error
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		encodedKey, encodedValue, ok := strings.Cut(entry, "=")
		key, keyErr := url.PathUnescape(strings.TrimSpace(encodedKey))
		value, valueErr := url.PathUnescape(strings.TrimSpace(encodedValue))
		if !ok || key == "" || keyErr != nil || valueErr != nil || !utf8.ValidString(key) || !utf8.ValidString(value) {
			errs = append(errs, fmt.Errorf("%q must be key=value, in percent-encoded UTF-8", entry))
		} else if value != "" {
			attributes[key] = value
		}
	}
	return attributes, errors.Join(errs...)
}
