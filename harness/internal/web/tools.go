package web

import (
	"os"
	"time"

	"github.com/dining-chaos/chaos/analysis/history"
)

// Tools are what this runtime shares with the live one.
type Tools struct {
	// CreateOwnPart creates the harness's part of the history. Close it before Merge.
	CreateOwnPart func(logs string) (*os.File, error)
	// CreatePart creates one of the other parts, which are numbered from 0 with no gap.
	CreatePart func(logs string, nth int) (*os.File, error)
	Merge      func(logs string) (*history.History, error)
	WatchHost  func(done <-chan struct{}, report func(span time.Duration, cause string))
}

// Live is set by package live, which cannot be imported here: it imports the catalogue.
var Live Tools
