package host_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const hostileName = "evil\x1b]0;title\a\x1b[2J\u009b31m\u202e\r\n\x7f"

// topCommand runs top on a made-up host, where a team with three small containers leaves more idle than one with a large one.
func topCommand(t *testing.T, args ...string) *exec.Cmd {
	const gib = 1 << 30
	h := recording.MadeUp(t, 16)
	for n, c := range []struct {
		name, team           string
		cpus, granted, bytes int
	}{
		{"large", "few", 4, 8 * gib, 6 * gib}, {"small-1", "many", 2, gib, gib / 2}, {"small-2", "many", 2, gib, gib / 4},
		{"small-3", "many", 2, gib, gib / 8}, {hostileName, hostileName, 0, 0, 1000},
	} {
		group := "docker/" + recording.ID(n)
		if h.SetGroup(group, 1, c.bytes); c.cpus > 0 {
			h.SetFile(group, "cpu.max", fmt.Sprintln(c.cpus*100_000, 100_000))
			h.SetFile(group, "memory.max", fmt.Sprintln(c.granted))
		}
		name, _ := json.Marshal(c.name)
		team, _ := json.Marshal(c.team)
		h.Write("var/lib/docker/containers/"+recording.ID(n)+"/config.v2.json", fmt.Sprintf(`{"Name": %s, "Config": {"Labels": {"team": %s}}}`, name, team))
	}
	cmd := exec.CommandContext(t.Context(), harness.Binary(t), append([]string{"top", "--interval=100ms",
		"--set=receivers.headroom={host_name: n1, labels: {queue: team}, containers: {sums_only: true}, gpu: {library_path: /no/such.so}}"}, args...)...)
	cmd.Env = []string{"HEADROOM_ROOT_PATH=" + h.Root, "HEADROOM_PARTITION=batch", "TERM=xterm"}
	return cmd
}

func wantInert(t *testing.T, text string) {
	t.Helper()
	if i := strings.IndexFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }); i >= 0 {
		t.Errorf("a terminal would act on %.20q", text[i:])
	}
}

func TestTopPrintsOnce(t *testing.T) {
	t.Parallel()
	const escaped = `evil\u001b]0;title\u0007\u001b[2J\u009b31m\u202e\u000d\u000a\u007f`
	out, err := topCommand(t).Output()
	harness.Must(t, err)
	wantInert(t, string(out))
	want := `n1  partition batch  TIME  (- is unknown, or no limit)

CAPACITY ALLOCATABLE ALLOCATED   USED SYSTEM  RESOURCE
      16          16        10      0      0  cpu (grant unknown for 1)
    16Gi        16Gi      11Gi 6.88Gi      0  memory (grant unknown for 1)

  CPU CPU  CPU   MEM   MEM    MEM
GRANT USE IDLE GRANT   USE   IDLE  OWNER
    6   0    6   3Gi 896Mi 2.13Gi  many
    4   0    4   8Gi   6Gi    2Gi  few
    -   0    -     -  1000      -  EVIL

  CPU CPU   CPU   MEM   MEM   MEM
GRANT USE LIMIT GRANT   USE LIMIT  CONTAINER
    4   0     4   8Gi   6Gi   8Gi  few: large
    2   0     2   1Gi 512Mi   1Gi  many: small-1
    2   0     2   1Gi 256Mi   1Gi  many: small-2
    2   0     2   1Gi 128Mi   1Gi  many: small-3
    -   0     -     -  1000     -  EVIL: EVIL
`
	if got := regexp.MustCompile(`\d\d:\d\d:\d\d`).ReplaceAllString(strings.ReplaceAll(string(out), escaped, "EVIL"), "TIME"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestTopPrintsJSON(t *testing.T) {
	t.Parallel()
	out, err := topCommand(t, "--once", "--json").Output()
	harness.Must(t, err)
	wantInert(t, string(out))
	type figures map[string]map[string]float64
	var got struct {
		Host, Partition    string
		Resources          figures
		Owners, Containers []struct {
			Name, Queue string
			Resources   figures
		}
	}
	harness.Must(t, json.Unmarshal(out, &got))
	for _, pair := range [][2]string{
		{got.Host + " " + got.Partition, "n1 batch"},
		{fmt.Sprint(got.Resources["cpu"]), "map[allocatable:16 allocated:10 capacity:16 system_used:0 unknown_grants:1 used:0]"},
		{fmt.Sprint(got.Owners[0].Queue, got.Owners[0].Resources["cpu"]), "manymap[allocated:6 idle:6 used:0]"},
		{fmt.Sprint(got.Containers[0].Resources["cpu"]), "map[allocated:4 limit:4 used:0]"},
		{fmt.Sprint(got.Containers[4].Name, got.Containers[4].Resources["memory"]), hostileName + "map[used:1000]"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got %q, want %q", pair[0], pair[1])
		}
	}
}

func TestTopTakesItsPartitionFromResourceAttributes(t *testing.T) {
	t.Parallel()
	cmd := topCommand(t)
	cmd.Env = append(cmd.Env, "HEADROOM_PARTITION=", "OTEL_RESOURCE_ATTRIBUTES=headroom.partition=night")
	if out, err := cmd.Output(); err != nil || !strings.HasPrefix(string(out), "n1  partition night ") {
		t.Errorf("got %v, %s", err, out)
	}
}

func TestTopNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	for arg, want := range map[string]string{
		"--interval=1ms": "at least 100ms", "--set=nonsense": "KEY=VALUE", "--set=receivers.headroom.cpu.percentage=0": "cpu.percentage",
		"--config=/no/such.yaml": "/no/such.yaml",
	} {
		if out, err := topCommand(t, arg).CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: got %v, %s", arg, err, out)
		}
	}
	wantRefused(t, harness.Start(t, harness.Options{Args: []string{"top", "--config=builtin:slurm"}}), "no headroom receiver")
}

func TestTopRefreshesATerminalAndOpensNoSocket(t *testing.T) {
	t.Parallel()
	const rows, columns = 16, 60
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	harness.Must(t, err)
	defer keyboard.Close()
	fd := int(keyboard.Fd())
	harness.Must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	harness.Must(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns}))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	harness.Must(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	harness.Must(t, err)
	cmd := topCommand(t)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	harness.Must(t, cmd.Start())
	terminal.Close()

	var screen bytes.Buffer
	for strings.Count(screen.String(), "CONTAINER") < 3 {
		_, err := io.CopyN(&screen, keyboard, 1)
		harness.Must(t, err)
	}
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", cmd.Process.Pid))
	harness.Must(t, err)
	for _, d := range descriptors {
		if target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%s", cmd.Process.Pid, d.Name())); strings.HasPrefix(target, "socket:") {
			t.Errorf("descriptor %s is a socket", d.Name())
		}
	}
	_, err = keyboard.WriteString("q")
	harness.Must(t, err)
	_, _ = io.Copy(&screen, keyboard) // it fails once top has gone
	harness.Must(t, cmd.Wait())

	if settings, err := unix.IoctlGetTermios(fd, unix.TCGETS); err != nil || settings.Lflag&unix.ECHO == 0 || !strings.HasSuffix(screen.String(), "\x1b[?25h\x1b[?1049l") {
		t.Error("the terminal is not as it was:", err)
	}
	frame := strings.NewReplacer("\x1b[2K", "", "\x1b[J", "", "\r\n", "\n").Replace(strings.Split(screen.String(), "\x1b[H")[2])
	wantInert(t, frame)
	if lines := strings.Count(frame, "\n") + 1; lines != rows || !strings.Contains(frame, "and 3 more") {
		t.Errorf("the frame has %d lines:\n%s", lines, frame)
	}
}
