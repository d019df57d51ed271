package main

import (
	"context"
	"slices"

	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"
)

// emptyKeys is a provider in whose configurations a key with no value stands for {}, if the built-in configuration has
// a map there. As a null, it would erase that map and what the variables had put in it. Either form enables a component.
type emptyKeys struct{ confmap.Provider }

func withEmptyKeys(factory confmap.ProviderFactory) confmap.ProviderFactory {
	return confmap.NewProviderFactory(func(set confmap.ProviderSettings) confmap.Provider { return emptyKeys{factory.Create(set)} })
}

func (e emptyKeys) Retrieve(ctx context.Context, uri string, watcher confmap.WatcherFunc) (*confmap.Retrieved, error) {
	retrieved, err := e.Provider.Retrieve(ctx, uri, watcher)
	if err != nil {
		return nil, err
	}
	raw, err := retrieved.AsRaw()
	settings, _ := raw.(map[string]any)
	conf, filled := confmap.NewFromStringMap(settings), map[string]any{}
	for _, key := range conf.AllKeys() {
		// A listener's empty key means localhost. With its built-in address back, one that a site relies on being closed could face the network.
		isListener := slices.ContainsFunc(listeners(), func(l listener) bool { return l.settingsKey() == key })
		if conf.Get(key) == nil && !isListener && isBuiltinMap(key) {
			filled[key] = map[string]any{}
		}
	}
	if len(filled) == 0 {
		return retrieved, err
	}
	if err := conf.Merge(confmap.NewFromStringMap(filled)); err != nil {
		return nil, err
	}
	return confmap.NewRetrieved(conf.ToStringMap())
}

// isBuiltinMap reports whether any of the built-in configurations has a map at a key.
func isBuiltinMap(key string) bool {
	if slices.ContainsFunc(schedulerTypes(), func(name string) bool { return key == "receivers::"+name }) {
		return true
	}
	conf, err := builtin{zap.NewNop()}.configuration(defaultURI)
	if err != nil {
		return false // it says what is wrong, if it is in use
	}
	_, isMap := conf.Get(key).(map[string]any)
	return isMap
}
