package yarn

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

const (
	// maxDepth leaves room for 80 levels of queues, which take three each.
	maxDepth = 256
	// maxToken bounds what the JSON decoder buffers: one string, number or run of spaces.
	maxToken = 16 << 20
)

// limitError says that a reply is past one of the stated limits.
type limitError string

func (e limitError) Error() string { return string(e) }

func tooLarge(limit measure.Bytes) error {
	return limitError(fmt.Sprintf("the reply is larger than max_reply_mib (%d MiB)", limit>>20))
}

// guard passes a reply on while it keeps within the limits of size and depth.
// It also turns Java's bare NaN and Infinity, which JSON does not allow, into a
// number that JSON allows and float64 cannot hold.
type guard struct {
	in    *bufio.Reader
	limit measure.Bytes

	size             measure.Bytes
	depth, token     int
	quoted, escaping bool
	rewritten        []byte
}

func newGuard(r io.Reader, limit measure.Bytes) *guard {
	return &guard{in: bufio.NewReaderSize(r, 64<<10), limit: limit}
}

func (g *guard) Read(p []byte) (int, error) {
	if len(g.rewritten) > 0 || len(p) == 0 {
		n := copy(p, g.rewritten)
		g.rewritten = g.rewritten[n:]
		return n, nil
	}
	if _, err := g.in.Peek(1); err != nil {
		return 0, err
	}
	chunk, _ := g.in.Peek(min(len(p), g.in.Buffered()))
	n := g.scan(chunk)
	if g.size += measure.Bytes(n); g.size > g.limit {
		return 0, tooLarge(g.limit)
	}
	switch {
	case g.depth > maxDepth:
		return 0, limitError(fmt.Sprintf("the reply is nested more than %d levels deep", maxDepth))
	case g.token > maxToken:
		return 0, limitError(fmt.Sprintf("the reply has a single value of more than %d MiB", maxToken>>20))
	case n > 0:
		return g.in.Read(p[:n])
	}
	if err := g.rewriteWord(); err != nil {
		return 0, err
	}
	return g.Read(p)
}

// scan returns how much of chunk comes before a bare word or too deep a level.
func (g *guard) scan(chunk []byte) int {
	tokenStart := -g.token
	i := 0
scanning:
	for ; i < len(chunk); i++ {
		if g.quoted {
			if i = g.endOfString(chunk, i); g.quoted {
				break
			}
			continue
		}
		switch chunk[i] {
		case '"':
			g.quoted = true
		case ',':
			tokenStart = i
		case '}', ']':
			g.depth--
		case '{', '[':
			if g.depth++; g.depth > maxDepth {
				break scanning
			}
		case 'N', 'I':
			break scanning
		}
	}
	g.token = i - tokenStart
	return i
}

// endOfString returns the index of the closing quote, or else len(chunk).
func (g *guard) endOfString(chunk []byte, i int) int {
	for ; i < len(chunk); i++ {
		switch c := chunk[i]; {
		case g.escaping:
			g.escaping = false
		case c == '\\':
			g.escaping = true
		case c == '"':
			g.quoted = false
			return i
		}
	}
	return i
}

func (g *guard) rewriteWord() error {
	next, err := g.in.Peek(len("Infinity"))
	for _, word := range []string{"NaN", "Infinity", "INF"} {
		if bytes.HasPrefix(next, []byte(word)) {
			g.size += measure.Bytes(len(word))
			g.rewritten = []byte("1e999")
			_, err := g.in.Discard(len(word))
			return err
		}
		if err != nil && bytes.HasPrefix([]byte(word), next) {
			return io.ErrUnexpectedEOF
		}
	}
	return fmt.Errorf("%w: it has the bare word %q", errNotJSON, next)
}
