// Package resource is an HTTP service that takes no care over concurrent use,
// and writes down each use. It knows nothing of sidecars.
package resource

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// Resource is the service's handler.
type Resource struct {
	Number int
	Work   time.Duration // how long a use takes, unless the call gives "work"
	Now    func() time.Duration
	Log    io.Writer

	mu sync.Mutex // keeps the log in order of time
}

// ServeHTTP sends the time at which the use began as a header, at once, and the
// time at which it ended as the body. It works on if the caller hangs up.
func (r *Resource) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	consumer, err := strconv.Atoi(req.FormValue("consumer"))
	if err != nil {
		http.Error(w, "which consumer?", http.StatusBadRequest)
		return
	}
	work, err := time.ParseDuration(req.FormValue("work"))
	w.Header().Set("Began", fmt.Sprint(int64(r.record("use", consumer))))
	if err == nil {
		_ = http.NewResponseController(w).Flush()
	} else {
		work = r.Work
	}
	time.Sleep(work)
	fmt.Fprint(w, int64(r.record("used", consumer)))
}

func (r *Resource) record(event string, consumer int) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.Now()
	if _, err := fmt.Fprintf(r.Log, `{"t":%d,"ev":%q,"resource":%d,"consumer":%d}`+"\n", now, event, r.Number, consumer); err != nil {
		panic(err) // the call fails, so no use goes unseen
	}
	return now
}
