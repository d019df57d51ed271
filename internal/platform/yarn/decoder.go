package yarn

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// Limits on what is kept of one reply. Nodes are summed as they come, so they need none.
const (
	maxName          = 1024 // bytes
	maxResourceTypes = 64
	maxPartitions    = 1000
	maxQueueRows     = 100_000 // queues, and their lines for each partition
	maxEventTypes    = 1000
	maxSubclusters   = 1000
)

var errNotJSON = errors.New("the reply is not JSON")

// decoder walks a reply as it arrives, and takes what Hadoop's several JSON
// libraries write for the same thing: a lone element for a list, a list for a
// lone element, a quoted number, a repeated key, and null for anything.
// A value of some other kind is unknown. After an error, nothing more is read.
type decoder struct {
	in  *jsontext.Decoder
	err error

	unquoted []byte
	units    map[string]unit // by YARN's name of a resource type
	rows     int
}

// decode hands the value under the reply's top-level key to read, or the whole reply if key is empty.
func decode(body io.Reader, limit measure.Bytes, key string, read func(*decoder)) error {
	d := &decoder{
		in:    jsontext.NewDecoder(newGuard(body, limit), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)),
		units: map[string]unit{},
	}
	found := key == ""
	if found {
		read(d)
	} else {
		for name := range d.members() {
			if string(name) == key {
				found = true
				read(d)
			}
		}
	}
	if d.err == nil {
		if _, err := d.in.ReadToken(); err == nil {
			d.err = fmt.Errorf("%w: more follows its end", errNotJSON)
		} else if !errors.Is(err, io.EOF) {
			d.err = err
		}
	}

	var past limitError
	var syntax *jsontext.SyntacticError
	switch {
	case d.err == nil && !found:
		return fmt.Errorf("the reply has no %q", key)
	case errors.As(d.err, &past):
		return past
	case errors.Is(d.err, io.ErrUnexpectedEOF):
		return errors.New("the reply is cut short")
	case errors.Is(d.err, io.EOF):
		return errors.New("the reply is empty")
	case errors.As(d.err, &syntax):
		return fmt.Errorf("%w: at byte %d: %w", errNotJSON, syntax.ByteOffset, syntax.Err)
	}
	return d.err
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// atMost fails the reply if it has more than limit of something.
func (d *decoder) atMost(count, limit int, what string) {
	if count > limit {
		d.fail(limitError(fmt.Sprintf("the reply has more than %d %s", limit, what)))
	}
}

// take consumes the next token if it is of the given kind.
func (d *decoder) take(kind jsontext.Kind) bool {
	if d.err != nil || d.in.PeekKind() != kind {
		return false
	}
	_, d.err = d.in.ReadToken()
	return d.err == nil
}

func (d *decoder) skip() {
	if d.err == nil {
		d.err = d.in.SkipValue()
	}
}

// visit offers the next value to a loop body, and skips it if the body does not read it.
func (d *decoder) visit(body func()) {
	before := d.in.InputOffset()
	if body(); d.in.InputOffset() == before {
		d.skip()
	}
}

// each calls read for every element of a list, or once for a lone value.
func (d *decoder) each(read func()) {
	element := func() {
		if !d.take('n') && d.err == nil {
			d.visit(read)
		}
	}
	if !d.take('[') {
		element()
		return
	}
	for d.err == nil && !d.take(']') {
		element()
	}
}

// members yields the keys of an object. A key is valid until its value is read,
// and the loop must run to its end.
func (d *decoder) members() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		d.each(func() {
			if !d.take('{') {
				return
			}
			for d.err == nil && !d.take('}') {
				if key := d.scalar(); d.err == nil {
					d.visit(func() { yield(key) })
				}
			}
		})
	}
}

// eachUnder calls read for every element of the list that an object wraps under key.
func (d *decoder) eachUnder(key string, read func()) {
	for name := range d.members() {
		if string(name) == key {
			d.each(read)
		}
	}
}

// scalar returns the text of a string or a literal, valid until the next read.
func (d *decoder) scalar() []byte {
	if d.err != nil {
		return nil
	}
	if kind := d.in.PeekKind(); kind == '{' || kind == '[' {
		d.skip()
		return nil
	}
	var value jsontext.Value
	if value, d.err = d.in.ReadValue(); d.err != nil || value[0] != '"' {
		return value
	}
	// The only error left is bad UTF-8, which is replaced.
	d.unquoted, _ = jsontext.AppendUnquote(d.unquoted[:0], value)
	return d.unquoted
}

// text reads a string. Of a list, it takes the first.
func (d *decoder) text() (s string) {
	d.each(func() {
		if s == "" {
			value := d.scalar()
			d.atMost(len(value), maxName, "bytes in a name")
			s = strings.ToValidUTF8(string(value), "\uFFFD")
		}
	})
	return s
}

// number is unknown unless it is within the range of a Java long. What is too
// small for a Java float is zero, so that no quotient of two overflows.
func (d *decoder) number() measure.Opt[float64] {
	switch v, err := strconv.ParseFloat(string(d.scalar()), 64); {
	case err == nil && math.Abs(v) < math.SmallestNonzeroFloat32:
		return measure.Some(0.0)
	case err == nil && math.Abs(v) <= math.MaxInt64:
		return measure.Some(v)
	}
	return measure.Opt[float64]{}
}

// quantity is a number that is unknown if negative, as YARN's become when its bookkeeping slips.
func (d *decoder) quantity() measure.Opt[float64] {
	if n := d.number(); n.Or(-1) >= 0 {
		return n
	}
	return measure.Opt[float64]{}
}

// count is a whole quantity, small enough to be exact.
func (d *decoder) count() measure.Opt[int64] {
	if v, ok := d.quantity().Get(); ok && v <= 1<<53 {
		return measure.Some(int64(v))
	}
	return measure.Opt[int64]{}
}

// percent reads 0 to 100 and more, as a share of 1.
func (d *decoder) percent() measure.Opt[float64] {
	if v, ok := d.quantity().Get(); ok {
		return measure.Some(v / 100)
	}
	return measure.Opt[float64]{}
}
