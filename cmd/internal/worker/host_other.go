//go:build !linux

package worker

func freeDisk(string) int64 { return 0 }

func freeMemory() int64 { return 0 }
