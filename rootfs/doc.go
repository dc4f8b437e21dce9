// Package rootfs turns a target into a read-only image and the command that
// starts it.
//
// [ParseTarget] reads a reference, and [Builder.Build] takes it through four steps:
//
//  1. Its source fetches the code and stores it as a part.
//  2. A project is recognised in the code, and says what it needs and how it starts.
//  3. Its dependencies are installed in a cell, by way of a [Runner]. That cell's
//     one exit is a proxy that reads from the user's registries. Whatever runs
//     their code, or the target's, goes by way of a [Watcher].
//  4. A base is assembled from the host's own shell, utilities and runtimes,
//     unless the user gave one.
//
// A container image skips all that: it is its own base.
//
// Nothing of a target runs on the host. Every step is cached, so that building
// a folder or a pinned package again starts no process and needs no network.
//
// A new kind of target is a source listed in targetKinds, and a new kind of
// project is a function listed in projectKinds.
package rootfs
