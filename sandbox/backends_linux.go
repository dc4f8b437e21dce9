package sandbox

// backends makes each back end, or says at once why the host cannot run it.
var backends = map[string]func(Host) (backend, error){
	Firecracker: newFirecracker,
	GVisor:      newGVisor,
	Seccomp:     newSeccomp,
}

func newBackend(host Host, name string) (backend, error) { return backends[name](host) }

// Supported fails on an operating system that has no cells.
func Supported() error { return nil }
