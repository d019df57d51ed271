package capacity

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// document is a piece of JSON or YAML, so that one reader serves both. A scalar
// keeps the text that was typed: a partition called 007 is not 7. Null is the zero document.
type document struct {
	kind   documentKind
	text   string
	items  []document
	fields map[string]document
}

type documentKind uint8

const (
	null documentKind = iota
	scalar
	list
	mapping
)

// maxJSONDepth is more than any valid document has.
const maxJSONDepth = 16

func parseJSON(data []byte) (document, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return nextJSON(decoder, 0)
}

// nextJSON goes by tokens, since decoding into a map would let a repeated key pass.
func nextJSON(decoder *json.Decoder, depth int) (d document, err error) {
	token, err := decoder.Token()
	switch {
	case err != nil || token == nil:
		return d, err
	case depth > maxJSONDepth:
		return d, fmt.Errorf("nested over %d deep", maxJSONDepth)
	case token == json.Delim('['):
		d.kind = list
	case token == json.Delim('{'):
		d.kind, d.fields = mapping, map[string]document{}
	default:
		return document{kind: scalar, text: fmt.Sprint(token)}, nil
	}
	for decoder.More() {
		item, err := nextJSON(decoder, depth+1)
		if err != nil {
			return d, err
		}
		if d.kind == list {
			d.items = append(d.items, item)
		} else if _, seen := d.fields[item.text]; seen {
			return d, aboutID(errTwice, "key", item.text)
		} else if d.fields[item.text], err = nextJSON(decoder, depth+1); err != nil {
			return d, err
		}
	}
	_, err = decoder.Token()
	return d, err
}

// UnmarshalYAML has the form that YAML libraries accept without being imported.
func (d *document) UnmarshalYAML(unmarshal func(any) error) error {
	switch {
	case unmarshal(new([]unread)) == nil:
		d.kind = list
		return unmarshal(&d.items)
	case unmarshal(&d.text) == nil:
		d.kind = scalar
		return nil
	}
	d.kind = mapping
	return unmarshal(&d.fields)
}

// unread lets a list be recognised without the errors that may lie in it.
type unread struct{}

func (*unread) UnmarshalYAML(func(any) error) error { return nil }

func (d document) String() string {
	if d.kind == scalar {
		return fmt.Sprintf("%.64q", d.text)
	}
	return [...]string{null: "nothing", list: "a list", mapping: "a mapping"}[d.kind]
}

// keys returns a mapping's keys in order. Null has none.
func (d document) keys(of string) ([]string, error) {
	if d.kind != mapping && d.kind != null {
		return nil, fmt.Errorf("got %v, want a mapping of %s", d, of)
	}
	return slices.Sorted(maps.Keys(d.fields)), nil
}

// record returns a mapping's values by the known keys, which may be typed in any letter case.
func (d document) record(known ...string) (map[string]document, error) {
	want := strings.Join(known, ", ")
	keys, err := d.keys(want)
	if err != nil {
		return nil, err
	}
	record := map[string]document{}
	for _, typed := range keys {
		key := strings.ToLower(typed)
		if _, seen := record[key]; seen {
			return nil, aboutID(errTwice, "key", key)
		} else if !slices.Contains(known, key) {
			return nil, fmt.Errorf("unknown key %.64q, want one of %s", typed, want)
		}
		record[key] = d.fields[typed]
	}
	return record, nil
}
