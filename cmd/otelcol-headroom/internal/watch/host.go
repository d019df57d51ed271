package watch

import (
	"maps"
	"slices"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/config/configmiddleware"
)

// middlewareID names a middleware of ours in the settings of an upstream component. No configuration lists it.
var middlewareID = component.MustNewIDWithName("headroom", "watch")

func addMiddleware(to *[]configmiddleware.Config) {
	if !slices.ContainsFunc(*to, func(m configmiddleware.Config) bool { return m.ID == middlewareID }) {
		*to = append(slices.Clip(*to), configmiddleware.Config{ID: middlewareID})
	}
}

// hostWith is the host in which such a component finds the middleware.
type hostWith struct {
	component.Host
	middleware component.Component
}

func (h hostWith) GetExtensions() map[component.ID]component.Component {
	all := map[component.ID]component.Component{middlewareID: h.middleware}
	maps.Copy(all, h.Host.GetExtensions())
	return all
}

func (h hostWith) Report(event *componentstatus.Event) { componentstatus.ReportStatus(h.Host, event) }
