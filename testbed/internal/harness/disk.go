package harness

import "os"

// ScratchDisk returns a block device that a test may overwrite. Only the small guest has one: elsewhere it is "".
func ScratchDisk() string { return os.Getenv("HEADROOM_SCRATCH_DISK") }
