package slurmreceiver

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDefaults(t *testing.T) {
	cfg, err := loadConfig("{}")
	require.NoError(t, err)
	require.Equal(t, 30*time.Second, cfg.ControllerConfig.CollectionInterval)
	require.Less(t, cfg.ControllerConfig.Timeout, cfg.ControllerConfig.CollectionInterval)
}

func TestNumbersAsNames(t *testing.T) {
	cfg, err := loadConfig(`{cluster: 2024, partition_order: [100, " gpu "]}`)
	require.NoError(t, err)
	require.Equal(t, "2024", cfg.Cluster)
	require.Equal(t, []string{"100", "gpu"}, cfg.PartitionOrder)
}

func TestWrongSettings(t *testing.T) {
	for settings, want := range map[string]string{
		"collection_interval: 30":     "collection_interval",
		"timeout: 0s":                 "timeout: must be positive",
		"max_series: 5":               "max_series: must be 100 or more",
		"partition_order: [a, a]":     `"a" is listed twice`,
		`partition_order: ["a b"]`:    "not the name of one partition",
		"endpoint: http://localhost/": "endpoint",
	} {
		_, err := loadConfig(settings)
		require.ErrorContains(t, err, want, settings)
	}
}

func TestSwitches(t *testing.T) {
	points := newRig(t, "cluster: prod\nmetrics: {headroom.cluster.nodes: {enabled: false}}\nresource_attributes: {headroom.scheduler.name: {enabled: false}}", madeUp(t, nil)).scrape()
	points.WantNone(t, nodes)
	points.Want(t, 16, capacity, byType, "cpu", "headroom.cluster.name", "prod")
	require.Empty(t, points.Distinct("headroom.scheduler.name"))

	md, err := newRig(t, "resource_attributes: {headroom.cluster.name: {enabled: true, metrics_exclude: [{strict: test}]}}", madeUp(t, nil)).scraper.scrape(t.Context())
	require.NoError(t, err)
	require.Zero(t, md.DataPointCount())
}
