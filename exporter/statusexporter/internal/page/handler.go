// Package page serves the status page.
package page

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/view"
)

//go:embed *.html page.css page.js icon.svg
var files embed.FS

// Bars get their lengths from style attributes. Nothing else may be inline, or come from elsewhere.
const policy = "default-src 'none'; style-src 'self'; style-src-attr 'unsafe-inline'; script-src 'self'; " +
	"connect-src 'self'; img-src 'self'; base-uri 'none'; form-action 'self'"

type handler struct {
	store   *latest.Store
	version string
	// The templates are parsed on first use, since most nodes' pages are never opened. They differ in their links.
	short, long func() *template.Template
	// reading lets one request at a time wait for the store, so that a crowd cannot hold up the pipeline.
	reading sync.Mutex
}

// NewHandler serves a page of the store's contents at /, and the files it needs.
func NewHandler(store *latest.Store, version string) http.Handler {
	h := &handler{store: store, version: version, short: parseOnce(false), long: parseOnce(true)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", h.servePage)
	for _, name := range []string{"page.css", "page.js", "icon.svg"} {
		mux.Handle("GET /"+name, http.FileServerFS(files))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		mux.ServeHTTP(w, r)
	})
}

// maxQuery is the most characters in a search.
const maxQuery = 1000

// document is what the templates are given.
type document struct {
	*view.Page
	address
	// Refusal says why a search was not made.
	Refusal string
	Now     time.Time
	Version string
}

// Several reports whether rows need to name their host.
func (d document) Several() bool { return d.Hosts.Total() > 1 }

// Starting reports whether the collector's first figures may be still to come.
func (d document) Starting() bool {
	return d.Refusal == "" && (d.Age < 5*time.Second || d.Age < 30*time.Second && d.Empty() && d.Query == "")
}

// Kept says which endings are kept.
func (document) Kept() string {
	return fmt.Sprintf("of the last %g hours, up to %s of each kind", latest.EndingsKept.Hours(), view.Number(latest.MaxEndings))
}

func (h *handler) servePage(w http.ResponseWriter, r *http.Request) {
	doc := document{Page: &view.Page{}, address: parseAddress(r.URL), Now: time.Now().UTC(), Version: h.version}
	opts, templates := view.Options{Host: doc.Host, Container: doc.Container, Query: doc.Query, Rows: 40, Ranked: 8}, h.short
	if doc.Long {
		opts.Rows, opts.Ranked, templates = 2000, 100, h.long
	}
	if n := utf8.RuneCountInString(doc.Query); n > maxQuery {
		doc.Query, doc.Refusal = "", fmt.Sprintf("The search is too long: it has %s characters, and may have %s.", view.Number(n), view.Number(maxQuery))
	} else {
		doc.Page = h.read(opts)
	}

	var out bytes.Buffer
	if err := templates().ExecuteTemplate(&out, "page.html", doc); err != nil {
		http.Error(w, "rendering the page: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	// A name may be any bytes, and a note may have been cut within a character. An error means that the client has gone.
	_, _ = w.Write(bytes.ToValidUTF8(out.Bytes(), []byte("\uFFFD")))
}

func (h *handler) read(opts view.Options) (page *view.Page) {
	h.reading.Lock()
	defer h.reading.Unlock()
	h.store.Read(func(c latest.Contents) { page = view.Build(c, opts) })
	return page
}

func parseOnce(long bool) func() *template.Template {
	return sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(links(long)).Funcs(template.FuncMap{"count": view.Count, "number": view.Number}).ParseFS(files, "*.html"))
	})
}
