package statusexporter

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/view"
)

func TestWorkOutsideContainersFillsAHost(t *testing.T) {
	r := newRig(node("z", "z", 8, 0, 0.5)+".node.system_used 7.5 p=z r=cpu", "@ service.name=s\n.cluster.capacity 8 p=z r=cpu")
	for i := range 45 {
		name := fmt.Sprint("h", i)
		r.send(node(name, name, 8, 4, 4) + ".node.system_used 0.5 r=cpu p=" + name)
	}
	assert.Equal(t, "z", r.page().Partitions.Rows[39].Name)
	assert.Contains(t, r.text(t, "/"), "z z 2 8 of 8 100% in use, 7.5 outside containers 0% allocated")
	assert.Contains(t, r.text(t, "/"), "h0 h0 2 4.5 of 8 50% allocated")
	assert.Contains(t, r.text(t, "/"), "used as measured on 1 host Resource Used Allocated Capacity CPU 7.5 CPU outside containers 0.5 6.2% 100% in total")
	assert.Contains(t, r.text(t, "/?host=z"), "CPU 7.5 CPU outside containers 0.5 6.2% 100% in total")
}

func TestACutListOfQueuesKeepsThoseThatWaitAndThoseThatBorrow(t *testing.T) {
	const waits, borrows, large = ".queue.waiting 1 p=x q=root.%[1]s\n", ".queue.used_capacity 2 p=x q=root.%[1]s\n", ".queue.absolute_used_capacity 0.01 p=x q=root.%[1]s\n"
	for _, c := range []struct{ many, one string }{{large, borrows}, {large + waits, borrows}, {large + borrows, waits}} {
		report := "@ service.name=s\n.queue.absolute_used_capacity 0.6 p=x q=root\n" + fmt.Sprintf(c.one+".queue.absolute_used_capacity 0.001 p=x q=root.z\n", "z")
		for i := range 50 {
			report += fmt.Sprintf(c.many, fmt.Sprint("q", i))
		}
		queues := newRig(report).page().Schedulers.Rows[0].Partitions.Rows[0].Queues.Rows
		assert.Equal(t, []string{"root", "root.z"}, []string{queues[0].Path, queues[39].Path}, "%+v", c)
	}
}

func TestTheRootQueueNeverBorrows(t *testing.T) {
	for _, points := range []string{
		".queue.used_capacity 1.5 p=x q=%[1]s\n.queue.absolute_used_capacity 1.5 p=x q=%[1]s\n",
		".queue.allocated 1 p=x r=gpu q=%[1]s\n.queue.guaranteed 0 p=x r=gpu q=%[1]s\n",
	} {
		queues := newRig("@ service.name=s\n" + fmt.Sprintf(points, "root") + fmt.Sprintf(points, "root.a")).page().Schedulers.Rows[0].Partitions.Rows[0].Queues
		assert.Equal(t, []string{"false", "true"}, lines(queues.Rows, func(q view.Queue) string { return fmt.Sprint(q.Borrowing()) }))
	}
}
