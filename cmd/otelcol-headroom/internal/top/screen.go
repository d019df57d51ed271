package top

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

const (
	// The alternate screen, no cursor, and no wrapping of long lines.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
	home        = "\x1b[H"
	clearLine   = "\x1b[2K"
	clearBelow  = "\x1b[J"
)

// Show keeps a terminal's screen up to date, until ctx ends or the user presses q.
func Show(ctx context.Context, host *Host, keys, screen *os.File) error {
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	if before, err := term.MakeRaw(int(keys.Fd())); err == nil { // if not, the keys are no terminal's
		defer func() { _ = term.Restore(int(keys.Fd()), before) }()
		go quitOnKey(keys, quit)
	}
	_, err := io.WriteString(screen, enterScreen+home+"Measuring...")
	defer func() { _, _ = io.WriteString(screen, leaveScreen) }()
	for err == nil {
		var report *Report
		if report, err = host.Next(ctx); err != nil {
			break
		}
		room := size{80, 24}
		if width, height, err := term.GetSize(int(screen.Fd())); err == nil && width > 0 && height > 0 {
			room = size{width, height}
		}
		_, err = io.WriteString(screen, home+clearLine+strings.Join(report.lines(room), "\r\n"+clearLine)+clearBelow)
	}
	if ctx.Err() != nil {
		err = nil
	}
	return err
}

func quitOnKey(keys io.Reader, quit func()) {
	for in := bufio.NewReader(keys); ; {
		key, err := in.ReadByte()
		if err != nil {
			return
		}
		if strings.IndexByte("qQ\x03\x04\x1c", key) >= 0 { // in raw mode, Ctrl-C and its like are only keys
			quit()
		}
	}
}
