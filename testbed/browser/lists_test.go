//go:build browser

package browser_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
)

func TestAHostThatIsFullOfOtherWork(t *testing.T) {
	t.Parallel()
	gateway, b := show(t, newReport().hosts(45).host("zealous", 0, 8))
	b.await(`[data-host="zealous"] [data-label="CPU used"]`, "8 of 8 100% in use, 8 outside containers 0% allocated")
	if drawn := eval[float64](b, `(bar => bar.querySelector(".system").offsetWidth / bar.offsetWidth)(document.querySelector('[data-host="zealous"] .bar'))`); drawn < 0.99 {
		t.Errorf("it fills %.2f of its bar", drawn)
	}
	b.review("outside-list")
	b.visit(gateway, "?host=zealous")
	b.await(`[data-resource="cpu"] .warn`, "8 CPU outside containers\n100% in total")
	b.review("outside")
}

func TestACutListKeepsTheQueueThatBorrows(t *testing.T) {
	t.Parallel()
	r := newReport().scheduler("s").queue("root.small", 0.5, 0.25, 100)
	for i := range 45 {
		r.queue(fmt.Sprint("root.q", i), 1, 2, 100)
	}
	_, b := show(t, r)
	b.await(`[data-queue="root.small"] .warn, details .more`, "200%\n6 more not shown")
}

func TestTheRootQueueNeverBorrows(t *testing.T) {
	t.Parallel()
	_, b := show(t, newReport().scheduler("s").queue("root", 120, 100, 100).queue("root.a", 120, 50, 100))
	b.await(`[data-queue]:has(.warn, .borrowed) th`, "a")
}

func TestAQueuesGuaranteeAndLimitAreWrittenOut(t *testing.T) {
	t.Parallel()
	_, b := show(t, newReport().scheduler("s").queue("root", 30, 100, 100).queue("root.a", 30, 25, 60))
	for _, width := range []int64{390, 1280} {
		b.resize(width)
		b.await(`[data-queue="root.a"] .wide`, "guaranteed 25 CPU limit 60 CPU")
		if hidden := eval[[]string](b, `[...document.querySelectorAll(".legend span, .queues .wide p")].filter(e => !e.checkVisibility()).map(e => e.textContent)`); len(hidden) > 0 {
			t.Errorf("at %d pixels, these are hidden: %q", width, hidden)
		}
	}
	b.await(".legend", "Held Borrowed Guarantee Limit")
}

func TestSchedulersThatOverwriteEachOtherAreWarnedOf(t *testing.T) {
	t.Parallel()
	gateway, b := show(t, newReport())
	began := time.Now()
	for round := range 4 {
		for name, starts := range map[string][]time.Time{
			"twins":      {began.Add(-time.Hour), began.Add(-time.Minute)},
			"restarting": {began.Add(time.Duration(round)*time.Second - time.Millisecond)},
		} {
			for _, start := range starts {
				r := newReport()
				r.start, r.at = start, began.Add(time.Duration(round)*time.Second)
				r.scheduler(name).send(t, gateway)
			}
		}
	}
	b.refresh()
	b.await("main .notice", "twins is the name of more than one scheduler, and they overwrite each other's values. *")
}

func TestLongNamesAreToldApart(t *testing.T) {
	t.Parallel()
	long, r := strings.Repeat("long-", 30), newReport()
	for i, name := range []string{long + "a", long + "b", long + long + "a", long + long + "b", long + "a" + long, long + "b" + long} {
		r.host(name, 1, 0).container(name, fmt.Sprint(i), 2, 1, "container.name="+name, "user.name="+name)
	}
	_, b := show(t, r)
	for _, width := range []int64{390, 1280} {
		b.resize(width)
		for _, selector := range []string{"#busiest li p.name", "#busiest p.name + p", "#hosts tbody th", `[data-owners="cpu"] tbody th`} {
			if whole := eval[int](b, `new Set([...document.querySelectorAll(%q)].filter(e => e.scrollWidth <= e.clientWidth).map(e => e.innerText)).size`, selector); whole != 6 {
				t.Errorf("at %d pixels, %s shows %d different names in full, want 6", width, selector, whole)
			}
		}
	}
	b.review("long-names")
}

func TestLinksKeepTheLongLists(t *testing.T) {
	t.Parallel()
	gateway, b := show(t, newReport().hosts(2).container("node-2", "c", 2, 1, "user.name=alice"))
	b.visit(gateway, "?more")
	for _, step := range []struct{ link, title string }{
		{`[data-host="node-2"] a`, "node-2 · Headroom"}, {"#busiest p.name a", "c · node-2 · Headroom"},
		{`#names a[href^="?q="]`, "alice · Headroom"}, {"h1 a", "Headroom"},
	} {
		b.click(step.link)
		b.await("title, footer a", step.title+"\nShorter lists")
	}
	b.focus("#search input")
	b.press("node" + kb.Enter)
	b.await("title, footer a", "node · Headroom\nShorter lists")
	b.click("footer a")
	b.await("title, footer a", "node · Headroom\nLonger lists")
}
