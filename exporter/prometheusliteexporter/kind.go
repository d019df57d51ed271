package prometheusliteexporter

// kind is a Prometheus metric type.
type kind uint8

const (
	noKind kind = iota
	gauge
	counter
	histogram
	summary
	numKinds
)

func (k kind) String() string {
	return [numKinds]string{gauge: "gauge", counter: "counter", histogram: "histogram", summary: "summary"}[k]
}

// stepLabel is the label that a kind keeps for its steps, if it has any.
func (k kind) stepLabel() string {
	switch k {
	case histogram:
		return "le"
	case summary:
		return "quantile"
	}
	return ""
}

func (k kind) hasSteps() bool { return k.stepLabel() != "" }
