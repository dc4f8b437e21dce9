package catalogue

import (
	"log/slog"
	"strings"
	"sync"
	"time"

	"proofcell/internal/inert"
)

// errorLine makes an error's text fit to store and to show.
func errorLine(text string) string {
	return inert.Line(inert.Clip(strings.Join(strings.Fields(text), " "), 1000))
}

// withoutRepeats passes each line on at most once a minute, since a database that is away fails every poll alike.
func withoutRepeats(log func(string)) func(string) {
	if log == nil {
		return nil
	}
	var mu sync.Mutex
	var since time.Time
	seen := map[string]bool{}
	return func(line string) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(since) > time.Minute {
			since = time.Now()
			clear(seen)
		}
		if !seen[line] {
			seen[line] = true
			log(line)
		}
	}
}

// riverLog passes River's errors to log, which may be nil.
func riverLog(log func(string)) *slog.Logger {
	if log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(slog.NewTextHandler(lineWriter(log), &slog.HandlerOptions{
		Level: slog.LevelError,
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == slog.TimeKey || a.Key == slog.LevelKey {
				return slog.Attr{}
			}
			return a
		},
	}))
}

type lineWriter func(string)

func (log lineWriter) Write(line []byte) (int, error) {
	log("queue: " + errorLine(string(line)))
	return len(line), nil
}
