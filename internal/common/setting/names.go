package setting

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/confmap"
)

// NumbersAsText turns whole numbers into text, at keys that hold a name or a list of names.
// Any other value that is not text has lost its spelling, as 1.10 has, and is an error.
func NumbersAsText(conf *confmap.Conf, keys ...string) error {
	var errs []error
	for _, key := range keys {
		asText := func(value any) any {
			switch value.(type) {
			case int, int64, uint64:
				return fmt.Sprint(value)
			case float32, float64, bool, time.Time:
				errs = append(errs, fmt.Errorf("%s is a name, but YAML reads it as %v: put it in quotes", strings.ReplaceAll(key, confmap.KeyDelimiter, "."), value))
			}
			return value
		}
		value := conf.Get(key)
		if list, ok := value.([]any); ok && !decodes[[]string](conf, key) {
			for i := range list {
				list[i] = asText(list[i])
			}
		} else if !ok && !decodes[string](conf, key) {
			value = asText(value)
		} else {
			continue
		}
		errs = append(errs, conf.Merge(confmap.NewFromStringMap(map[string]any{key: value})))
	}
	return errors.Join(errs...)
}

// Trim takes the spaces from around each name, as a list that was written as "a, b" has them.
func Trim(names []string) {
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
	}
}

// BlankAsUnset keeps the default of a list that is given as empty text, as by a variable that is not set. "[]" is still an empty list.
func BlankAsUnset(conf *confmap.Conf, key string) {
	if text, ok := conf.Get(key).(string); ok && strings.TrimSpace(text) == "" {
		conf.Delete(key)
	}
}

// AmountsAsText turns numbers into text, at keys that hold a number with or without a unit.
func AmountsAsText(conf *confmap.Conf, keys ...string) error {
	texts := map[string]any{}
	for _, key := range keys {
		switch value := conf.Get(key).(type) {
		case int, int64, uint64:
			texts[key] = fmt.Sprint(value)
		case float64:
			texts[key] = strconv.FormatFloat(value, 'f', -1, 64)
		}
	}
	return conf.Merge(confmap.NewFromStringMap(texts))
}

// decodes reports whether the collector would take a key as it is. It does for a number
// from the environment, whose spelling it has kept, though Get gives the number.
func decodes[T string | []string](conf *confmap.Conf, key string) bool {
	probe := reflect.TypeFor[T]()
	for _, name := range slices.Backward(strings.Split(key, confmap.KeyDelimiter)) {
		probe = reflect.StructOf([]reflect.StructField{{Name: "Value", Type: probe, Tag: reflect.StructTag(fmt.Sprintf("mapstructure:%q", name))}})
	}
	return conf.Unmarshal(reflect.New(probe).Interface(), confmap.WithIgnoreUnused()) == nil
}
