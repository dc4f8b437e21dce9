package main

import (
	"context"
	"fmt"
	"os"

	"proofcell/guest"
	"proofcell/internal/cache"
	"proofcell/sandbox"
)

func main() {
	if guest.Invoked() {
		guest.Main()
	}
	sandbox.Dispatch()
	st, _ := cache.Open()
	exe, _ := os.Executable()
	s, err := sandbox.Try(context.Background(), sandbox.Host{Store: st, Executable: exe}, os.Args[1])
	fmt.Println(err)
	if err == nil {
		fmt.Println(s.Trial(context.Background()))
	}
}
