package kubeapi

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxObjectSize is ten times what etcd stores by default.
const maxObjectSize = 16 << 20

var (
	errTooLarge = fmt.Errorf("an object is larger than %d MiB", maxObjectSize>>20)
	errNoList   = errors.New("the reply is not a list of Kubernetes objects")

	// lenient saves checks that the API server has made.
	lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
)

// meteredReader fails once maxObjectSize has been read since used was last set to 0.
type meteredReader struct {
	io.Reader
	used int
}

func (m *meteredReader) Read(p []byte) (int, error) {
	if m.used >= maxObjectSize {
		return 0, errTooLarge
	}
	n, err := m.Reader.Read(p[:min(len(p), maxObjectSize-m.used)])
	m.used += n
	return n, err
}

// pageEnd is a list's metadata.
type pageEnd struct {
	Version  string `json:"resourceVersion"`
	Continue string `json:"continue"`
}

// readPage hands over a list's items as they arrive. An item is valid only during the call.
func readPage(body io.Reader, item func(jsontext.Value) error) (end pageEnd, err error) {
	metered := &meteredReader{Reader: body}
	in := jsontext.NewDecoder(metered, lenient)
	if token, err := in.ReadToken(); err != nil || token.Kind() != '{' {
		return end, errors.Join(errNoList, err)
	}
	items := func() error {
		if in.PeekKind() != '[' {
			return json.UnmarshalDecode(in, new([]struct{})) // only null will do
		}
		_, err := in.ReadToken()
		for err == nil && in.PeekKind() != ']' {
			var raw jsontext.Value
			if raw, err = in.ReadValue(); err == nil {
				metered.used, err = 0, item(raw)
			}
		}
		if err == nil {
			_, err = in.ReadToken()
		}
		return err
	}
	hasItems := false
	for err == nil && in.PeekKind() != '}' {
		var name jsontext.Token
		switch name, err = in.ReadToken(); {
		case err != nil:
		case name.String() == "items":
			hasItems, err = true, items()
		case name.String() == "metadata":
			err = json.UnmarshalDecode(in, &end)
		default:
			err = in.SkipValue()
		}
	}
	if err == nil && (!hasItems || end.Version == "" && end.Continue == "") {
		err = errNoList
	}
	return end, err
}

// event is one message of a watch.
type event struct {
	Type   string         `json:"type"`
	Object jsontext.Value `json:"object"`
}

// readEvents hands over a watch's events until it ends. An error event is returned as an error.
func readEvents(body io.Reader, handle func(*event) error) error {
	metered := &meteredReader{Reader: body}
	in := jsontext.NewDecoder(metered, lenient)
	var e event
	for {
		metered.used, e.Type, e.Object = 0, "", e.Object[:0]
		switch err := json.UnmarshalDecode(in, &e); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case e.Type == "ERROR":
			r := &refusal{}
			return errors.Join(r, json.Unmarshal(e.Object, r, lenient))
		}
		if err := handle(&e); err != nil {
			return err
		}
	}
}
