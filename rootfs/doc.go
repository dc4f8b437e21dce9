// Package rootfs turns a target into a read-only image and the command that starts it.
//
// [NewTarget] picks the source of a reference, and [Builder.Build] takes it through these stages:
//
//  1. Its source fetches the code and stores it as a part.
//  2. An ecosystem recognises a project in the code, which says what it needs and how it starts.
//  3. The runtime is chosen.
//  4. The dependencies are installed in a cell, by way of a [Runner]. That cell's one exit is a proxy
//     that reads from the user's registries. Whatever runs their code, or the target's, goes by way of a [Watcher].
//  5. A base is assembled from the host's own shell, utilities and runtimes, unless the user gave one.
//
// A container image needs only the first, since it is its own base.
//
// Nothing of a target runs on the host. Every step is cached, so that building
// a folder or a pinned package again starts no process and needs no network.
//
// Each source and each ecosystem is a package under internal. It implements an
// interface of internal/plugin, and has one line in plugins.go.
package rootfs
