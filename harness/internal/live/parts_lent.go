package live

import (
	"os"

	"github.com/dining-chaos/chaos/analysis/history"
	"github.com/dining-chaos/chaos/harness/internal/web"
)

// The runtime of http keeps its events as this one does, so that Salvage reads them too.
func init() {
	web.Live = web.Tools{
		CreateOwnPart: func(logs string) (*os.File, error) {
			return openOwnEvents(logs, os.O_RDWR|os.O_APPEND|os.O_CREATE|os.O_EXCL)
		},
		CreatePart: func(logs string, nth int) (*os.File, error) { return openEvents(nodeEvents(logs, history.Node(nth))) },
		Merge:      Salvage,
		WatchHost:  watchHost,
	}
}
