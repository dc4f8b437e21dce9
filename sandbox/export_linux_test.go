package sandbox

// RunDir returns the cell's private folder, beside which its journal lies.
func (c *Cell) RunDir() string { return c.boot.run.Dir() }
