package fleet

import (
	"log/slog"
	"strings"

	"proofcell/internal/inert"
)

// errorLine makes an error's text fit to store and to show.
func errorLine(text string) string {
	return inert.Line(inert.Clip(strings.Join(strings.Fields(text), " "), 1000))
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
