// Package kernfile reads and parses the small text formats that cgroupfs, procfs and
// sysfs share. Nothing here allocates unless it fails.
package kernfile

import (
	"bytes"
	"errors"
	"fmt"
	"math"
)

// ErrNoKey reports a key that a file does not have.
var ErrNoKey = errors.New("no such key")

// maxCPU is far above the kernel's own limit of 8192.
const maxCPU = 1 << 20

// Uint parses a decimal number that may have white space around it.
func Uint(b []byte) (uint64, error) {
	digits := bytes.TrimSpace(b)
	var n uint64
	for _, c := range digits {
		d := uint64(c - '0')
		if d > 9 || n > (math.MaxUint64-d)/10 {
			return 0, Malformed("a number", digits)
		}
		n = n*10 + d
	}
	if len(digits) == 0 {
		return 0, Malformed("a number", digits)
	}
	return n, nil
}

// Line returns what follows key and a space at the start of a line.
func Line(b []byte, key string) (rest []byte, ok bool) {
	for len(b) > 0 {
		var line []byte
		line, b, _ = bytes.Cut(b, []byte{'\n'})
		if len(line) > len(key) && line[len(key)] == ' ' && string(line[:len(key)]) == key {
			return line[len(key)+1:], true
		}
	}
	return nil, false
}

// Word returns the first run of bytes between white space, which is empty if there is none, and what follows it.
func Word(b []byte) (word, rest []byte) {
	start := 0
	for start < len(b) && b[start] <= ' ' {
		start++
	}
	end := start
	for end < len(b) && b[end] > ' ' {
		end++
	}
	return b[start:end], b[end:]
}

// Keyed parses the number on the line "key number". It returns ErrNoKey itself,
// unwrapped, if there is no such line.
func Keyed(b []byte, key string) (uint64, error) {
	rest, ok := Line(b, key)
	if !ok {
		return 0, ErrNoKey
	}
	return Uint(rest)
}

// CountCPUs counts the CPUs in an ascending list such as "0,2-3", which may be empty.
func CountCPUs(b []byte) (int, error) {
	list := bytes.TrimSpace(b)
	var count, next uint64
	for rest, more := list, len(list) > 0; more; {
		var span []byte
		span, rest, more = bytes.Cut(rest, []byte{','})
		from, to, isRange := bytes.Cut(span, []byte{'-'})
		if !isRange {
			to = from
		}
		first, err1 := Uint(from)
		last, err2 := Uint(to)
		if err1 != nil || err2 != nil || first < next || last < first || last >= maxCPU {
			return 0, Malformed("a CPU list", list)
		}
		count += last - first + 1
		next = last + 1
	}
	return int(count), nil
}

// Malformed describes text that is not what was wanted, quoting only its start.
func Malformed(want string, got []byte) error {
	return fmt.Errorf("want %s, got %.40q", want, string(got))
}

// KeyedIfThere is Keyed for a key that depends on the kernel. Its absence is
// no error, provided that the file begins as a list of keys and numbers does.
func KeyedIfThere(b []byte, key string) (n uint64, there bool, err error) {
	if rest, ok := Line(b, key); ok {
		n, err = Uint(rest)
		return n, err == nil, err
	}
	first, _, _ := bytes.Cut(b, []byte{'\n'})
	_, value, _ := bytes.Cut(first, []byte{' '})
	if _, err := Uint(value); err != nil {
		return 0, false, Malformed("keys and numbers", b)
	}
	return 0, false, nil
}
