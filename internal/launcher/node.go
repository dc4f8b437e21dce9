package launcher

// Node holds the settings of npx, pnpm, Yarn and Bun.
type Node struct{}
