package kubernetes

import "google.golang.org/protobuf/encoding/protowire"

// protoDecoder picks fields out of encoded messages, and keeps the last error.
// The generated client is not used, because its module, k8s.io/kubelet, requires client-go.
type protoDecoder struct{ err error }

// fields returns each value of a string or message field.
func (d *protoDecoder) fields(message []byte, want protowire.Number) [][]byte {
	var values [][]byte
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			d.err = protowire.ParseError(size)
			return nil
		}
		if number == want && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tagSize:])
			values = append(values, value)
		}
		message = message[size:]
	}
	return values
}

func (d *protoDecoder) text(message []byte, want protowire.Number) string {
	if values := d.fields(message, want); len(values) > 0 {
		return string(values[len(values)-1])
	}
	return ""
}
