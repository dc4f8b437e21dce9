//go:build linux

// Command guest is the init of the VMs in vmm's tests. Its first argument says
// how it behaves.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const port = 1024

func main() {
	switch os.Args[1] {
	case "crash":
		fmt.Println("the guest gives up \x1b[2J")
		time.Sleep(100 * time.Millisecond) // a panic does not drain the console
		os.Exit(7)
	case "mute":
		time.Sleep(time.Hour)
	case "flood":
		must(os.Stdout.Write(bytes.Repeat([]byte("flood "), 3000)))
		fmt.Println("end of the flood")
		check(unix.IoctlSetInt(1, unix.TCSBRK, 1)) // tcdrain
	}
	host := dial()
	check(json.NewEncoder(host).Encode(facts()))
	_, _ = io.Copy(struct{ io.Writer }{host}, struct{ io.Reader }{host})
	time.Sleep(time.Hour) // a hostile guest does not stop when the host hangs up
}

func dial() *os.File {
	socket := must(unix.Socket(unix.AF_VSOCK, unix.SOCK_STREAM, 0))
	check(unix.Connect(socket, &unix.SockaddrVM{CID: unix.VMADDR_CID_HOST, Port: port}))
	return os.NewFile(uintptr(socket), "vsock")
}

func facts() map[string]any {
	check(unix.Mount("sysfs", "/sys", "sysfs", 0, ""))
	check(unix.Mount("/dev/vdb", "/mnt", "erofs", unix.MS_RDONLY, ""))
	var interfaces []string
	for _, entry := range must(os.ReadDir("/sys/class/net")) {
		interfaces = append(interfaces, entry.Name())
	}
	text := func(path string) string { return string(bytes.TrimSpace(must(os.ReadFile(path)))) }
	return map[string]any{
		"Args":       os.Args[1:],
		"Interfaces": interfaces,
		"CPUs":       text("/sys/devices/system/cpu/online"),
		"ReadOnly":   text("/sys/block/vda/ro") + text("/sys/block/vdb/ro"),
		"Note":       text("/mnt/note"),
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		fmt.Println(err)
		time.Sleep(100 * time.Millisecond)
		os.Exit(1)
	}
}
