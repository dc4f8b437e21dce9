//go:build cgo

//go:debug netdns=go

package main

// The binary runs in cells and in gVisor's empty root, which have no libc, so
// it is linked statically even with cgo. A static glibc cannot load its name
// services, so their entry points find nothing here and Go's own resolver is
// used. One malloc arena keeps glibc from calls that gVisor's filter forbids.

/*
#cgo LDFLAGS: -static
#include <grp.h>
#include <malloc.h>
#include <netdb.h>
#include <pwd.h>

__attribute__((constructor)) static void one_arena(void) { mallopt(M_ARENA_MAX, 1); }

int getaddrinfo(const char *n, const char *s, const struct addrinfo *h, struct addrinfo **r) { return EAI_FAIL; }
void freeaddrinfo(struct addrinfo *a) {}
int getpwnam_r(const char *n, struct passwd *p, char *b, size_t l, struct passwd **r) { *r = 0; return 0; }
int getpwuid_r(uid_t u, struct passwd *p, char *b, size_t l, struct passwd **r) { *r = 0; return 0; }
int getgrnam_r(const char *n, struct group *g, char *b, size_t l, struct group **r) { *r = 0; return 0; }
int getgrgid_r(gid_t i, struct group *g, char *b, size_t l, struct group **r) { *r = 0; return 0; }
int getgrouplist(const char *n, gid_t g, gid_t *gs, int *c) { *c = 0; return 0; }
*/
import "C"
