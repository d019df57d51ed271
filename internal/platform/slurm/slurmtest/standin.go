package slurmtest

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

//go:embed standin.sh
var standIn []byte

// StandIn is a folder of client commands that replay replies.
type StandIn struct {
	// Dir is the value for bin_path.
	Dir string

	t testing.TB
}

// Install makes the commands.
func Install(t testing.TB, replies Replies) *StandIn {
	s := &StandIn{Dir: t.TempDir(), t: t}
	for _, name := range []string{"scontrol", "squeue", "sdiag"} {
		// A child forked while the file is open would keep it from being run.
		syscall.ForkLock.RLock()
		err := os.WriteFile(filepath.Join(s.Dir, name), standIn, 0o755)
		syscall.ForkLock.RUnlock()
		require.NoError(t, err)
	}
	var list strings.Builder
	for reply, command := range commands() {
		fmt.Fprintln(&list, reply, command)
	}
	s.write("commands", list.String())
	s.Set(replies)
	return s
}

func (s *StandIn) write(name, text string) {
	path := filepath.Join(s.Dir, name)
	require.NoError(s.t, os.WriteFile(path+".new", []byte(text), 0o644))
	require.NoError(s.t, os.Rename(path+".new", path))
}

// Set replaces some of the replies.
func (s *StandIn) Set(replies Replies) {
	for reply, text := range replies {
		s.write(string(reply), text)
	}
}

// Before has some commands run a shell script first, in which $dir is their folder. It may exit in place of the reply.
func (s *StandIn) Before(script string, replies ...Reply) {
	for _, reply := range replies {
		s.write(string(reply)+".sh", script)
	}
}

// Calls returns what was asked for since it was last called, in no order.
func (s *StandIn) Calls() (calls []Reply) {
	text, err := os.ReadFile(filepath.Join(s.Dir, "calls"))
	require.NoError(s.t, err)
	s.write("calls", "")
	for name := range strings.FieldsSeq(string(text)) {
		calls = append(calls, Reply(name))
	}
	return calls
}
