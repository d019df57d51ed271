package page

import (
	"html/template"
	"net/url"
	"strings"
)

// address is which page is asked for.
type address struct {
	Host, Container, Query string
	Long                   bool // lists have their longer limit
}

func parseAddress(u *url.URL) address {
	query := u.Query()
	return address{Host: query.Get("host"), Container: query.Get("container"), Query: strings.TrimSpace(query.Get("q")), Long: query.Has("more")}
}

// link is relative, so that it works under a proxy's path prefix.
func (a address) link() string {
	var parts []string
	for _, p := range [][2]string{{"host", a.Host}, {"container", a.Container}, {"q", a.Query}} {
		if p[1] != "" {
			parts = append(parts, p[0]+"="+strings.ReplaceAll(url.QueryEscape(p[1]), "+", "%20"))
		}
	}
	if a.Long {
		parts = append(parts, "more")
	}
	if parts == nil {
		return "./"
	}
	return "?" + strings.Join(parts, "&")
}

// OtherLength links to the same page with lists of the other length.
func (a address) OtherLength() string {
	a.Long = !a.Long
	return a.link()
}

// links are the templates' ways to link from a page whose lists are long, or are not.
func links(long bool) template.FuncMap {
	return template.FuncMap{
		"toHome":      address{Long: long}.link,
		"toHost":      func(host string) string { return address{Host: host, Long: long}.link() },
		"toContainer": func(host, id string) string { return address{Host: host, Container: id, Long: long}.link() },
		"toSearch":    func(query string) string { return address{Query: query, Long: long}.link() },
	}
}
