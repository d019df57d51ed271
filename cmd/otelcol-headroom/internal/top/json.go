package top

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/otel-headroom/headroom/cmd/otelcol-headroom/internal/terminal"
)

// WriteJSON writes the report on one line.
func (r *Report) WriteJSON(w io.Writer) error {
	encoded, err := json.Marshal(r)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, terminal.Inert(string(encoded)))
	return err
}

func (a amount) MarshalJSON() ([]byte, error) { return json.Marshal(a.Or(0)) }
