//go:build go1.24

package series

import "weak"

// weakly lets a provider that was dropped be collected, with the Trackers that were never closed. It then returns nil.
func weakly(c *Claim) func() *Claim { return weak.Make(c).Value }
