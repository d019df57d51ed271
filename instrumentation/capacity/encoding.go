package capacity

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Queues reads a list of queues from JSON or YAML, alone or as a field of a
// program's own configuration:
//
//	queues:
//	  - path: root.train
//	    guarantee: 75%
//	  - path: root.serve
//	    guarantee: {weight: 1}
//	    partitions: {gpu: {limit: {absolute: {gpu: 4, memory: 64GiB}}}}
//
// A [Share] has one of the keys percent, weight and absolute, or is a text such
// as "75%". Memory is in bytes, or has a unit such as MiB, Mi or MB. Keys may be
// in any letter case, but the names of queues, partitions and resource types are
// taken as typed. Unlike a plain []Queue, Queues refuses a key that it does not know.
type Queues []Queue

// UnmarshalJSON reads the form that [Queues] describes.
func (qs *Queues) UnmarshalJSON(data []byte) error {
	d, err := parseJSON(data)
	return decode(qs, d, err, document.queues)
}

// UnmarshalYAML reads the form that [Queues] describes.
func (qs *Queues) UnmarshalYAML(unmarshal func(any) error) error {
	var d document
	err := d.UnmarshalYAML(unmarshal)
	return decode(qs, d, err, document.queues)
}

// UnmarshalJSON reads the form that [Queues] describes.
func (s *Share) UnmarshalJSON(data []byte) error {
	d, err := parseJSON(data)
	return decode(s, d, err, document.share)
}

// UnmarshalYAML reads the form that [Queues] describes.
func (s *Share) UnmarshalYAML(unmarshal func(any) error) error {
	var d document
	err := d.UnmarshalYAML(unmarshal)
	return decode(s, d, err, document.share)
}

// MarshalJSON writes the form that [Queues] describes.
func (s Share) MarshalJSON() ([]byte, error) { return json.Marshal(s.encoded()) }

// MarshalYAML writes the form that [Queues] describes.
func (s Share) MarshalYAML() (any, error) { return s.encoded(), nil }

type encodedShare struct {
	Percent  *float64   `json:"percent,omitempty" yaml:"percent,omitempty"`
	Weight   *float64   `json:"weight,omitempty" yaml:"weight,omitempty"`
	Absolute *Resources `json:"absolute,omitempty" yaml:"absolute,omitempty"`
}

func (s Share) encoded() (e encodedShare) {
	switch s.kind {
	case percent:
		e.Percent = &s.number
	case weight:
		e.Weight = &s.number
	case absolute:
		e.Absolute = &s.absolute
	}
	return e
}

// decode leaves into as it was after an error, and for null.
func decode[T Queues | Share](into *T, d document, parseErr error, read func(document) (T, error)) error {
	if parseErr != nil || d.kind == null {
		return about(parseErr, "capacity")
	}
	value, err := read(d)
	if err == nil {
		*into = value
	}
	return about(err, "capacity")
}

func (d document) queues() (Queues, error) {
	if d.kind != list {
		return nil, fmt.Errorf("got %v, want a list of queues", d)
	}
	queues, errs := make(Queues, len(d.items)), make([]error, len(d.items))
	for i, item := range d.items {
		var err error
		if queues[i], err = item.queue(); queues[i].Path == "" {
			errs[i] = about(err, fmt.Sprint("queue number ", i+1))
		} else {
			errs[i] = aboutID(err, "queue", queues[i].Path)
		}
	}
	return queues, errors.Join(errs...)
}

func (d document) queue() (Queue, error) {
	record, err := d.record("path", "guarantee", "limit", "partitions")
	if err != nil {
		return Queue{Path: d.fields["path"].text}, err
	}
	if record["path"].text == "" {
		return Queue{}, errNoPath
	}
	quota, quotaErr := quotaOf(record)
	q := Queue{Path: record["path"].text, Guarantee: quota.Guarantee, Limit: quota.Limit}
	names, namesErr := record["partitions"].keys("partitions to their quotas")
	errs := []error{quotaErr, about(namesErr, "partitions")}
	if len(names) > 0 {
		q.Partitions = map[string]Quota{}
	}
	for _, name := range names {
		fields, err := record["partitions"].fields[name].record("guarantee", "limit")
		if name == AnyPartition {
			err = errors.New("is no wildcard: the queue's own guarantee and limit hold in every partition that is not named")
		} else if err == nil {
			q.Partitions[name], err = quotaOf(fields)
		}
		errs = append(errs, aboutID(err, "partition", name))
	}
	return q, errors.Join(errs...)
}

func quotaOf(record map[string]document) (Quota, error) {
	guarantee, guaranteeErr := record["guarantee"].share()
	limit, limitErr := record["limit"].share()
	return Quota{Guarantee: guarantee, Limit: limit}, errors.Join(about(guaranteeErr, "guarantee"), about(limitErr, "limit"))
}

func (d document) share() (s Share, err error) {
	if d.kind == scalar || d.kind == list {
		if !strings.HasSuffix(strings.TrimSpace(d.text), "%") {
			return s, fmt.Errorf(`got %v, want a percentage such as "75%%", or one of the keys percent, weight and absolute`, d)
		}
		d = document{kind: mapping, fields: map[string]document{"percent": d}}
	}
	record, err := d.record("percent", "weight", "absolute")
	if len(record) > 1 {
		return s, errors.New("want only one of percent, weight and absolute")
	}
	for key, value := range record {
		switch key {
		case "percent":
			value.text = strings.TrimSuffix(strings.TrimSpace(value.text), "%")
			s.kind = percent
			s.number, err = value.number()
		case "weight":
			s.kind = weight
			s.number, err = value.number()
		default:
			s.kind = absolute
			s.absolute, err = value.resources()
		}
		if err = about(err, key); err == nil {
			err = s.validate()
		}
	}
	return s, err
}

func (d document) number() (float64, error) {
	n, err := strconv.ParseFloat(strings.TrimSpace(d.text), 64)
	if err != nil {
		return 0, fmt.Errorf("got %v, want a number", d)
	}
	return n, nil
}

func (d document) resources() (Resources, error) {
	names, err := d.keys("resource types to amounts")
	r, errs := Resources{}, []error{err}
	for _, name := range names {
		switch lower := strings.ToLower(name); {
		case name == Memory:
			r[name], err = d.fields[name].bytes()
		case name != lower && (lower == CPU || lower == Memory || lower == GPU || lower == VCore):
			err = fmt.Errorf("write %q, or this is a type of its own", lower)
		default:
			r[name], err = d.fields[name].number()
		}
		errs = append(errs, aboutID(err, "resource type", name))
	}
	return r, errors.Join(errs...)
}

// byteSize has no bare K, M or G: Kubernetes takes those for powers of 1000, and Slurm for powers of 1024.
var byteSize = regexp.MustCompile(`^([0-9.]+) *(?:([kmgtp])(i|ib|b)|b)$`)

func (d document) bytes() (float64, error) {
	unit, number := 1.0, d
	if m := byteSize.FindStringSubmatch(strings.ToLower(strings.TrimSpace(d.text))); m != nil {
		base := 1024.0
		if m[3] == "b" {
			base = 1000
		}
		for range strings.Index("kmgtp", m[2]) + len(m[2]) {
			unit *= base
		}
		number.text = m[1]
	}
	n, err := number.number()
	if err != nil {
		return 0, fmt.Errorf("got %v, want bytes, or a size such as 64GiB or 64GB", d)
	}
	return n * unit, nil
}
