//go:build browser

// Package browser_test reads the real binary's status page in headless Chromium.
// It saves screenshots if HEADROOM_SCREENSHOTS names a folder.
package browser_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// TestMain runs more tests at once than a small machine has cores, since they mostly wait.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	m.Run()
}

// tab is a browser with one page open.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu         sync.Mutex
	complaints []string // the console's errors, which include all that the content security policy blocks
}

func newTab(t *testing.T) *tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.StartTimeout(harness.Patience))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &tab{t: t, ctx: ctx}
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		listening.Wait()
	})
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting Chromium, which must be on the PATH: %v", err)
	}
	console := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range console {
			if err != nil {
				return
			}
			if message.Type == chromedp.ConsoleError || message.Type == chromedp.ConsoleException {
				b.mu.Lock()
				b.complaints = append(b.complaints, message.Text)
				b.mu.Unlock()
			}
		}
	})
	b.resize(1280)
	return b
}

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	harness.Must(b.t, err)
	return result
}

func eval[T any](b *tab, format string, args ...any) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
}

func (b *tab) open(c *harness.Collector) {
	b.t.Helper()
	b.visit(c, "")
}

func (b *tab) visit(c *harness.Collector, query string) {
	b.t.Helper()
	run(b, chromedp.Navigate("http://"+c.StatusAddr+"/"+query))
}

func (b *tab) allowScripts(allow bool) {
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !allow})
	harness.Must(b.t, err)
}

// refresh returns once the page is one that the collector made after the call.
func (b *tab) refresh() {
	b.t.Helper()
	asked := time.Now().UnixMilli()
	harness.Eventually(b.t, "a refresh", func() bool { return eval[bool](b, `Date.parse(updated.dateTime) > %d || (refresh(), false)`, asked) })
}

// fetches counts the requests of the page's script that have been answered.
func (b *tab) fetches() int {
	return eval[int](b, `performance.getEntriesByType("resource").filter(r => r.initiatorType == "fetch").length`)
}

func (b *tab) focus(selector string) {
	b.t.Helper()
	eval[bool](b, `(document.querySelector(%q).focus(), true)`, selector)
}

func (b *tab) press(keys string) { run(b, chromedp.KeyEvent(keys)) }

func (b *tab) resize(width int64) { run(b, chromedp.EmulateViewport(width, 900)) }

func (b *tab) click(selector string) {
	b.t.Helper()
	eval[bool](b, `(document.querySelector(%q).click(), true)`, selector)
}

// read returns the text of each element that a selector finds, a line each. A row's cells are parted by bars.
func (b *tab) read(selector string) (string, error) {
	lines, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e =>
		[...e.cells ?? [e]].map(c => c.innerText.replace(/\s+/g, " ").trim()).filter(text => text).join(" | "))`, selector)))
	return strings.Join(lines, "\n"), err
}

func (b *tab) text(selector string) string {
	b.t.Helper()
	text, err := b.read(selector)
	harness.Must(b.t, err)
	return text
}

// await waits, without reloading, until the page says what is wanted. In want, # stands for a number and * for any text on a line.
func (b *tab) await(selector, want string) {
	b.t.Helper()
	pattern := regexp.MustCompile("^" + strings.NewReplacer("#", `<?[0-9][0-9.,]*`, `\*`, ".*").Replace(regexp.QuoteMeta(want)) + "$")
	for deadline := time.Now().Add(harness.Patience); ; time.Sleep(200 * time.Millisecond) {
		got, err := b.read(selector) // fails while a new page is loading
		if err == nil && pattern.MatchString(got) {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("%s reads (error: %v)\n%s\nwant\n%s", selector, err, got, want)
		}
	}
}

// review checks the layout wide and narrow, light and dark, and that the page has kept to its own server.
func (b *tab) review(name string) {
	b.t.Helper()
	backgrounds := map[string]bool{}
	for _, look := range []struct {
		width  int64
		scheme string
	}{{390, "light"}, {390, "dark"}, {900, "light"}, {1280, "dark"}, {1280, "light"}} {
		b.resize(look.width)
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
		})
		harness.Must(b.t, err)
		backgrounds[eval[string](b, `getComputedStyle(document.body).backgroundColor`)] = true
		if spilt := eval[[]string](b, `[...document.querySelectorAll("html, .card, .tile, .notice, td, th, li > div")]
			.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.tagName + " " + e.innerText.slice(0, 60))`); len(spilt) > 0 {
			b.t.Errorf("at %d pixels, these are too wide: %q", look.width, spilt)
		}
		b.save(fmt.Sprintf("%s-%d-%s", name, look.width, look.scheme), chromedp.FullScreenshot(100))
	}
	if len(backgrounds) != 2 {
		b.t.Errorf("the backgrounds are %v, want a light and a dark one", backgrounds)
	}
	if outside := eval[[]string](b, `performance.getEntriesByType("resource").map(r => r.name).filter(url => !url.startsWith(location.origin + "/"))`); len(outside) > 0 {
		b.t.Errorf("the page loaded %q", outside)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.complaints) > 0 {
		b.t.Errorf("the console has errors: %q", b.complaints)
	}
}

func (b *tab) save(name string, screenshot chromedp.Action[[]byte]) {
	if dir := os.Getenv("HEADROOM_SCREENSHOTS"); dir != "" {
		harness.Must(b.t, os.WriteFile(filepath.Join(dir, name+".png"), run(b, screenshot), 0o644))
	}
}
