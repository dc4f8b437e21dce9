package launcher

// Python holds the settings of uv and pipx.
type Python struct{}
