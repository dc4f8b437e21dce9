package main

import (
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"proofcell/internal/cache"
	"proofcell/internal/inert"
	"proofcell/internal/journal"
)

func cacheCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cache", Short: "List or prune the cached images", Args: cobra.NoArgs, RunE: listCache}
	var all bool
	var unused time.Duration
	prune := &cobra.Command{
		Use:   "prune",
		Short: "Remove the entries that are not in use, and what killed runs left behind",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			store, err := cache.Open()
			if err != nil {
				return err
			}
			keep := []string{cache.KeptKind}
			if all {
				keep = nil
			}
			removed, err := store.Prune(unused, keep...)
			fmt.Printf("Removed %d entries, %s.\n", len(removed), sizeOf(removed))
			return errors.Join(err, store.Sweep(), journal.Sweep(store.Home()))
		},
	}
	prune.Flags().DurationVar(&unused, "older-than", 0, "keep the entries that were used within this `DURATION`")
	prune.Flags().BoolVar(&all, "all", false, "remove the builds of the guest kernel too, which take minutes")
	cmd.AddCommand(&cobra.Command{Use: "list", Short: "List the entries", Args: cobra.NoArgs, RunE: listCache}, prune)
	return cmd
}

func sizeOf(items []cache.Item) string {
	var total int64
	for _, item := range items {
		total += item.Size
	}
	return units.BytesSize(float64(total))
}

func listCache(*cobra.Command, []string) error {
	store, err := cache.Open()
	if err != nil {
		return err
	}
	items, err := store.List()
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "KIND\tSIZE\tLAST USED\tWHAT") // Flush reports a failed write
	for _, item := range items {
		used := units.HumanDuration(time.Since(item.Used)) + " ago"
		if item.InUse {
			used = "in use"
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", item.Kind, units.BytesSize(float64(item.Size)), used, inert.Line(item.Label))
	}
	_, _ = fmt.Fprintf(table, "%d entries, %s, in %s\n", len(items), sizeOf(items), store.Home())
	_, _ = fmt.Fprintf(table, "PROOFCELL_CACHE_SIZE holds it to %s.\n", units.BytesSize(float64(store.Capacity())))
	return table.Flush()
}
