package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"sort"
	"strings"

	"github.com/spf13/pflag"
	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"
	"go.yaml.in/yaml/v3"
)

const configFileScheme = "config-file"

// configFile reads a file that --config names. The file provider cannot say what is wrong with one:
// it also serves ${file:...}, so it takes whatever is not YAML for plain text.
type configFile struct{ log *zap.Logger }

func newConfigFile(set confmap.ProviderSettings) confmap.Provider { return configFile{set.Logger} }

func (configFile) Scheme() string                 { return configFileScheme }
func (configFile) Shutdown(context.Context) error { return nil }

func (c configFile) Retrieve(_ context.Context, uri string, _ confmap.WatcherFunc) (*confmap.Retrieved, error) {
	path := strings.TrimPrefix(uri, configFileScheme+":")
	text, err := os.ReadFile(path) //nolint:forbidigo // the user names this file, and it may be a pipe
	if err != nil {
		return nil, err
	}
	settings, err := parseConfig(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if where := laterDocument(text); where != "" {
		c.log.Warn("Ignoring all but the first YAML document of "+path+": "+where,
			zap.String("remedy", "move the settings after --- into the first document, or into a file with a --config of its own"))
	}
	return confmap.NewRetrieved(settings)
}

// laterDocument says where a document after the first has anything in it, or returns "".
func laterDocument(text []byte) string {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for first := true; ; first = false {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return ""
		case err != nil:
			return strings.TrimPrefix(err.Error(), "yaml: ")
		case !first && document.Content[0].ShortTag() != "!!null":
			return fmt.Sprintf("line %d starts another", document.Line)
		}
	}
}

// parseConfig gives each of its errors a line.
func parseConfig(text []byte) (map[string]any, error) {
	var document yaml.Node
	settings := map[string]any{}
	err := yaml.Unmarshal(text, &document)
	if err == nil && len(document.Content) > 0 {
		if top := document.Content[0]; top.Kind != yaml.MappingNode && top.ShortTag() != "!!null" {
			return nil, fmt.Errorf("line %d: a configuration must be a map, with keys such as \"receivers:\"", top.Line)
		}
		err = document.Decode(&settings)
	}
	if err == nil {
		return settings, nil
	}
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if each, ok := errors.AsType[*yaml.TypeError](err); ok {
		return nil, errors.New(strings.Join(each.Errors, "; "))
	}
	// The parser gives no line, or that at which the enclosing block starts. The fault is on the first line that brings it about.
	lines := bytes.SplitAfter(text, []byte("\n"))
	line := 1 + sort.Search(len(lines)-1, func(n int) bool {
		again := yaml.Unmarshal(bytes.Join(lines[:n+1], nil), new(map[string]any))
		return again != nil && again.Error() == err.Error()
	})
	if _, rest, ok := strings.Cut(message, ": "); ok && strings.HasPrefix(message, "line ") {
		message = rest
	}
	if strings.Contains(message, "cannot start any token") {
		message += ", such as a tab for indentation, or the ``` of a Markdown fence"
	}
	return nil, fmt.Errorf("line %d: %s", line, message)
}

// hasScheme is the collector's rule for a URI's scheme.
var hasScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+:`)

// configFlag is a command's --config, with each file handed to configFile.
type configFlag struct{ pflag.Value }

func (f configFlag) Set(uri string) error {
	if path, isFile := strings.CutPrefix(uri, "file:"); isFile || !hasScheme.MatchString(uri) {
		uri = configFileScheme + ":" + path
	}
	return f.Value.Set(uri)
}
