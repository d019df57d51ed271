package semconv

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// vocabulary returns this package's units by metric name, and its attribute keys.
func vocabulary(t *testing.T) (units map[string]string, keys []string) {
	exprs := map[string]ast.Expr{}
	files, _ := filepath.Glob("*.go")
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok {
				exprs[spec.Names[0].Name] = spec.Values[0]
			}
		}
	}
	var value func(ast.Expr) string
	value = func(e ast.Expr) string {
		switch e := e.(type) {
		case *ast.Ident:
			return value(exprs[e.Name])
		case *ast.CallExpr:
			return value(e.Args[0])
		case *ast.BasicLit:
			s, _ := strconv.Unquote(e.Value)
			return s
		}
		return ""
	}
	units = map[string]string{}
	for constant, e := range exprs {
		metric, isName := strings.CutSuffix(constant, "Name")
		isKey := strings.HasSuffix(constant, "Key")
		if _, twice := units[value(e)]; isName && twice || isKey && slices.Contains(keys, value(e)) {
			t.Errorf("%s is declared twice", value(e))
		}
		if isName {
			if units[value(e)] = value(exprs[metric+"Unit"]); units[value(e)] == "" {
				t.Errorf("%s has no %sUnit", constant, metric)
			}
		} else if isKey {
			keys = append(keys, value(e))
		}
	}
	return units, keys
}

type metadataFile struct {
	ResourceAttributes map[string]attributeSpec `yaml:"resource_attributes"`
	Attributes         map[string]attributeSpec
	Metrics            map[string]struct {
		Unit string
		Sum  *struct {
			Monotonic   *bool
			Temporality string `yaml:"aggregation_temporality"`
		}
	}
}

type attributeSpec struct {
	NameOverride string `yaml:"name_override"`
}

func TestAgreesWithEveryMetadataFile(t *testing.T) {
	units, keys := vocabulary(t)
	unused := append(slices.Collect(maps.Keys(units)), keys...)
	use := func(name string) { unused = slices.DeleteFunc(unused, func(s string) bool { return s == name }) }
	paths, _ := filepath.Glob("../receiver/*/metadata.yaml")
	for _, path := range paths {
		var file metadataFile
		b, err := os.ReadFile(path)
		if err == nil {
			err = yaml.Unmarshal(b, &file)
		}
		if err != nil {
			t.Fatal(err)
		}
		for name, m := range file.Metrics {
			if use(name); units[name] != m.Unit {
				t.Errorf("%s: %s has the unit %q, and %q in semconv", path, name, m.Unit, units[name])
			}
			// mdatagen does not insist on these, and then makes a sum that backends misread.
			if m.Sum != nil && (m.Sum.Monotonic == nil || m.Sum.Temporality != "cumulative") {
				t.Errorf("%s: %s must say whether it is monotonic, and be cumulative", path, name)
			}
		}
		for _, attributes := range []map[string]attributeSpec{file.ResourceAttributes, file.Attributes} {
			for key, spec := range attributes {
				if spec.NameOverride != "" {
					key = spec.NameOverride
				}
				if use(key); !slices.Contains(keys, key) {
					t.Errorf("%s: semconv has no key %s", path, key)
				}
			}
		}
	}
	for _, name := range unused {
		// The SDK's own tests cover what only it emits.
		if !slices.ContainsFunc([]string{"cluster.", "queue", "dispatcher.", "event.", "wait."}, func(p string) bool { return strings.HasPrefix(name, "headroom."+p) }) {
			t.Errorf("%s is in no metadata.yaml", name)
		}
	}
}
