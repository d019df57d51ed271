package yarnreceiver

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/yarn/yarntest"
)

func TestDefaults(t *testing.T) {
	cfg, err := loadConfig("endpoints: [http://rm1:8088, 'https://[::1]:8090/gateway/yarn/']")
	require.NoError(t, err)
	assert.Equal(t, 30*time.Second, cfg.ControllerConfig.CollectionInterval)
	assert.Equal(t, 10*time.Second, cfg.ControllerConfig.Timeout)
	assert.False(t, cfg.Kerberos.HasValue())
}

func TestOneTimeoutBoundsTheScrapeAndEachRequest(t *testing.T) {
	cfg := configFor(t, "timeout: 45s", "http://rm1:8088")
	assert.Equal(t, 45*time.Second, cfg.ControllerConfig.Timeout)
	assert.Equal(t, 45*time.Second, cfg.ClientConfig.Timeout)
}

func TestWrongSettingsAreRefusedByName(t *testing.T) {
	const rm = "endpoints: [http://rm1:8088]\n"
	const login = rm + "kerberos: {principal: a, keytab: b"
	for settings, texts := range map[string][]string{
		"{}":                                     {"endpoints: list every ResourceManager"},
		"endpoint: http://rm1:8088":              {"endpoint: use endpoints"},
		"endpoints: [rm1:8088, 'ftp://rm2', '']": {"endpoints[0]: want a URL", "endpoints[1]", "endpoints[2]"},
		"endpoints: [http://rm1:0, http://rm1:70000]":     {"endpoints[0]: want a port", "endpoints[1]: want a port"},
		"endpoints: [http://rm1:8088/ws/v1/cluster]":      {"without /ws/v1"},
		"endpoints: ['http://rm1:8088?user.name=a']":      {"must not have a query"},
		"endpoints: [http://rm1, 'HTTP://RM1:80/']":       {"endpoints[1]: http://rm1:80 is listed twice"},
		rm + "timeout: 0s":                                {"timeout"},
		rm + "timeout: -1s":                               {"timeout"},
		rm + "collection_interval: 0s":                    {"collection_interval"},
		rm + "collection_interval: 30\ntimeout: 5":        {"collection_interval is 30ns", "timeout is 5ns"},
		rm + "max_reply_mib: 0":                           {"max_reply_mib: must be from 1 to 4096"},
		rm + "max_reply_mib: 4097":                        {"max_reply_mib"},
		rm + "usr: a":                                     {"usr"},
		rm + "metrics: {no.such: {}}":                     {"no.such"},
		rm + "kerberos: {}":                               {"kerberos::principal", "kerberos::keytab"},
		login + ", service_principal: HTTP/rm1@REALM}":    {"kerberos::service_principal"},
		login + ", config_file: ''}":                      {"kerberos::config_file"},
		login + "}\nuser: a\nauth: {authenticator: some}": {"user: cannot", "auth: cannot"},
	} {
		_, err := loadConfig(settings)
		for _, text := range texts {
			assert.ErrorContains(t, err, text, settings)
		}
	}
}

func TestAPasswordInAnEndpointIsRefusedAndNotRepeated(t *testing.T) {
	for _, endpoint := range []string{"http://me:hunter2@rm1:8088", "http://me:hunter2@rm1:port", "me:hunter2@rm1"} {
		_, err := loadConfig("endpoints: ['" + endpoint + "']")
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestTheClusterNameDoesNotDependOnWhoIsActive(t *testing.T) {
	const name = "headroom.cluster.name"
	one, two := yarntest.Serve(t, active(t)), yarntest.Serve(t, standby(t))
	first := newRig(t, "", one.URL, two.URL).scrape().Distinct(name)
	one.Set(standby(t))
	two.Set(active(t))
	assert.Equal(t, first, newRig(t, "", two.URL, one.URL).scrape().Distinct(name))
	assert.Contains(t, first[0], one.Listener.Addr().String())
	assert.Equal(t, []string{"east"}, newRig(t, "cluster: east", two.URL).scrape().Distinct(name))
}

func TestAMetricCanBeTurnedOff(t *testing.T) {
	points := newRig(t, "metrics: {headroom.queue.guaranteed: {enabled: false}}", yarntest.Serve(t, active(t)).URL).scrape()
	points.WantNone(t, guaranteed)
	assert.True(t, points.Has("headroom.queue.limit"))
}
