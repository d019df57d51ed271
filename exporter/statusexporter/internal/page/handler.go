// Package page serves the status page.
package page

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"sync"
	"time"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/view"
)

//go:embed *.html page.css page.js icon.svg
var files embed.FS

// Bars get their lengths from style attributes. Nothing else may be inline, or come from elsewhere.
const policy = "default-src 'none'; style-src 'self'; style-src-attr 'unsafe-inline'; script-src 'self'; " +
	"connect-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'"

type handler struct {
	store   *latest.Store
	version string
	// templates are parsed on first use, since most nodes' pages are never opened.
	templates func() *template.Template
	// reading lets one request at a time wait for the store, so that a crowd cannot hold up the pipeline.
	reading sync.Mutex
}

// NewHandler serves a page of the store's contents at /, and the files it needs.
func NewHandler(store *latest.Store, version string) http.Handler {
	h := &handler{store: store, version: version, templates: sync.OnceValue(parseTemplates)}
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

// document is what the templates are given.
type document struct {
	*view.Page
	Host    string // the one that was asked for
	Long    bool   // lists have their longer limit
	Now     time.Time
	Version string
}

// Several reports whether rows need to name their host.
func (d document) Several() bool { return d.Hosts.Total() > 1 }

func (h *handler) servePage(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	doc := document{Host: query.Get("host"), Long: query.Has("more"), Now: time.Now().UTC(), Version: h.version}
	opts := view.Options{Host: doc.Host, Rows: 40, Ranked: 8}
	if doc.Long {
		opts.Rows, opts.Ranked = 2000, 100
	}
	doc.Page = h.read(opts)

	var out bytes.Buffer
	if err := h.templates().ExecuteTemplate(&out, "page.html", doc); err != nil {
		http.Error(w, "rendering the page: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	// A name may be any bytes, or have been cut within a character. An error means that the client has gone.
	_, _ = w.Write(bytes.ToValidUTF8(out.Bytes(), []byte("\uFFFD")))
}

func (h *handler) read(opts view.Options) (page *view.Page) {
	h.reading.Lock()
	defer h.reading.Unlock()
	h.store.Read(func(c latest.Contents) { page = view.Build(c, opts) })
	return page
}

func parseTemplates() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{"count": view.Count, "number": view.Number}).ParseFS(files, "*.html"))
}
