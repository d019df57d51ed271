// Package series keeps the SDK's series apart and within bounds.
package series

import "unicode/utf8"

const maxLabelBytes = 256

// Labels reports whether text that a scheduler made up as it ran may label a
// series. One value that is not UTF-8 would fail every OTLP request.
func Labels(text string) bool { return len(text) <= maxLabelBytes && utf8.ValidString(text) }
