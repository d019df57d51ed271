//go:build browser

package browser_test

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const gone = "The collector does not answer. These values are old."

func TestFocusStaysWithItsSubject(t *testing.T) {
	t.Parallel()
	gateway, b := show(t, newReport().hosts(40).scheduler("west").queue("root", 1, 100, 100))
	focused := func() string {
		return eval[string](b, `(e => e === document.body ? "nothing" : (e.closest("[data-scheduler]")?.dataset.scheduler ?? "") + e.innerText)(document.activeElement)`)
	}
	for i, c := range []struct{ selector, want string }{
		{`[data-scheduler="west"] summary`, "west1 queue"},
		{`nav a[href="#scheduler-1"]`, "west"},
		{`[data-host="node-40"] a`, "nothing"}, // the list is cut, and it is last among equals
		{`[data-host="node-7"] a`, "node-7"},
	} {
		b.focus(c.selector)
		next := newReport().scheduler(fmt.Sprint("east-", i)).queue("root", 1, 100, 100)
		if i >= 2 {
			next.host(fmt.Sprint("added-", i), 8, 0)
		}
		next.send(t, gateway)
		if b.refresh(); focused() != c.want {
			t.Errorf("the focus went from %s to %q, want %q", c.selector, focused(), c.want)
		}
	}
	b.press(kb.Enter)
	b.await("h1", "Headroom / node-7")

	b.focus("#search input")
	b.press("nde" + kb.ArrowLeft + kb.ArrowLeft)
	b.refresh()
	b.press("o")
	if typed := eval[string](b, `document.activeElement.value`); typed != "node" {
		t.Errorf("the search box has %q", typed)
	}
}

func TestTheReadersPlaceIsKept(t *testing.T) {
	t.Parallel()
	gateway, b := show(t, newReport().hosts(39))
	const row = `document.querySelector('[data-host="node-20"]')`
	for i, width := range []int64{1280, 390} {
		b.resize(width)
		top := func() float64 { return eval[float64](b, row+`.getBoundingClientRect().top`) }
		eval[bool](b, `(%s.scrollIntoView({block: "center"}), true)`, row)
		before := top()
		// Sections come above it, and so does a row of its own list that is out of view.
		next := newReport().scheduler(fmt.Sprint("s", i)).queue("root", 1, 100, 100).container("node-1", fmt.Sprint("c", i), 2, 1)
		if i == 1 {
			next.host("added", 4, 0)
		}
		next.send(t, gateway)
		if b.refresh(); math.Abs(top()-before) > 1 {
			t.Errorf("at %d pixels, the row moved from %v to %v", width, before, top())
		}
	}
}

func TestAPausedPageSaysSoAndNoticesThatTheCollectorIsGone(t *testing.T) {
	t.Parallel()
	for want, pause := range map[string]string{
		"Paused while text is selected.":          `getSelection().selectAllChildren(document.querySelector("#host-count"))`,
		"Paused. Press Resume to see new values.": `document.querySelector("#pause").click()`,
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			gateway, b := show(t, newReport().hosts(2))
			eval[bool](b, `(%s, true)`, pause)
			b.await("#paused:not([hidden])", want)
			newReport().hosts(3).send(t, gateway)
			asked := b.fetches()
			harness.Eventually(t, "two more requests", func() bool { return b.fetches() >= asked+2 })
			gateway.Stop(t)
			b.await("#offline:not([hidden]), #paused:not([hidden]), #host-count strong", gone+"\n"+want+"\n2")
			b.save("paused", chromedp.CaptureScreenshot())
		})
	}
}

func TestAHangingCollectorIsWarnedOfWithinTenSeconds(t *testing.T) {
	t.Parallel()
	gateway, b := show(t, newReport().hosts(2))
	// The worst time for a hang is just after an answer, once the page has slowed to its usual pace.
	harness.Eventually(t, "the usual pace", func() bool { return eval[bool](b, `!document.querySelector("main[data-waiting]")`) })
	b.refresh()
	gateway.Signal(syscall.SIGSTOP)
	began := time.Now()
	b.await("#offline:not([hidden])", gone)
	if took := time.Since(began); took > 10*time.Second {
		t.Errorf("the warning took %v", took)
	}
	gateway.Signal(syscall.SIGCONT)
	b.await("#offline:not([hidden])", "")
}

func TestASlowPageStillLoads(t *testing.T) {
	t.Parallel()
	gateway, b := show(t, newReport().hosts(2))
	var delay atomic.Int64
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: gateway.StatusAddr}) },
		ModifyResponse: func(*http.Response) error { time.Sleep(time.Duration(delay.Load())); return nil },
	})
	t.Cleanup(proxy.Close)
	run(b, chromedp.Navigate(proxy.URL))
	delay.Store(int64(11 * time.Second))
	newReport().hosts(3).send(t, gateway)
	eval[bool](b, `(refresh(), true)`)
	b.await("#host-count strong", "3")
	delay.Store(0)
}

// TestFiguresComeSoonAfterTheStart runs alone, as it times the machine.
func TestFiguresComeSoonAfterTheStart(t *testing.T) {
	for _, scripts := range []bool{true, false} {
		b := newTab(t)
		b.allowScripts(scripts)
		c := threeHosts()[0].startAlone(t, 15*time.Second)
		began := time.Now()
		b.open(c)
		b.await("#busiest li:first-child p.name", "checkout-api")
		took := time.Since(began)
		if t.Logf("with scripts %v, the figures took %v", scripts, took); took > 3*time.Second {
			t.Error("want about 2 s")
		}
	}
}

func TestAnEmptyPageSlowsDown(t *testing.T) {
	t.Parallel()
	_, b := show(t, newReport())
	harness.Eventually(t, "a pause of 4 s between two requests", func() bool {
		return eval[bool](b, `performance.getEntriesByType("resource").filter(r => r.initiatorType == "fetch")
			.some((r, i, all) => i > 0 && r.startTime - all[i-1].responseEnd > 4000)`)
	})
}
