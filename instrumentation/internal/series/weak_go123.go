//go:build !go1.24

package series

// weakly cannot do as it says before Go 1.24: a claim keeps its provider until it is released.
func weakly(c *Claim) func() *Claim { return func() *Claim { return c } }
