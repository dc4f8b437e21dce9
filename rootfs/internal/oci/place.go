package oci

// Local reports whether r is a layout or a saved archive, and not a registry's image.
func (r Reference) Local() bool { return r.remote == nil }
