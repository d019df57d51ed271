package top

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"
)

// WriteJSON writes the report on one line.
func (r *Report) WriteJSON(w io.Writer) error {
	encoded, err := json.Marshal(r)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, inert(string(encoded)))
	return err
}

func (a amount) MarshalJSON() ([]byte, error) { return json.Marshal(a.Or(0)) }

// inert writes each character that a terminal might act on as JSON's escape for it. JSON itself lets through
// the 8-bit controls, and the marks that reorder a line.
func inert(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}
