package kubernetesreceiver

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWrongSettings(t *testing.T) {
	for settings, text := range map[string]string{
		"collection_interval: 30":                           "give it a unit",
		"timeout: 0s":                                       "timeout: must be positive",
		"max_series: 5":                                     "max_series: must be 100 or more",
		"cluster: 1.10":                                     "put it in quotes",
		"partition_labels: [pool=gpu]":                      `partition_labels[0]: "pool=gpu" is not the key of one label`,
		"partition_labels: [Example.com/pool]":              "is not the key of one label",
		"partition_labels: [a, '']":                         "partition_labels[1]",
		"partition_labels: [a, a]":                          "listed twice",
		"scheduler: {endpoint: 'localhost:10259'}":          "scheduler.endpoint: must be an http or https URL",
		"scheduler: {endpoint: 'https://u:p@localhost'}":    "no user or query",
		"scheduler: {endpoint: 'http://h', token_file: /t}": "not sent in the clear",
		"scheduler: https://localhost:10259":                "scheduler",
	} {
		_, err := loadConfig(settings)
		require.ErrorContains(t, err, text, settings)
	}
}

func TestPartitionLabelsAsPeopleWriteThem(t *testing.T) {
	usual := createDefaultConfig().(*Config).PartitionLabels
	for value, keys := range map[string][]string{"": usual, "''": usual, "[]": {}, "a/b": {"a/b"}, "a/b, c": {"a/b", "c"}, "[7, Pool]": {"7", "Pool"}} {
		cfg, err := loadConfig("partition_labels: " + value)
		require.NoError(t, err, value)
		require.Equal(t, keys, cfg.PartitionLabels, value)
	}
}
