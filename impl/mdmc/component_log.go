package mdmc

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/mdmc/internal/proxy"
)

var logFactory = Factory{
	Entry: names.Entry{Name: "log", About: "a line on the sidecar's stderr for each call at each interception point"},
	New:   newLog,
}

func newLog(s *Site) (p Protocol, _ error) {
	var lines atomic.Int64
	for point := range proxy.Points {
		p.Interceptors[point] = func(c *Call) {
			// The query and the headers stay out: they carry secrets.
			fields := []any{"target", c.Target, "method", c.Request.Method, "path", c.Request.URL.Path}
			if c.Err != nil {
				fields = append(fields, "error", c.Err)
			} else if c.Response != nil {
				fields = append(fields, "status", c.Response.StatusCode)
			}
			s.Log.Info(point.String(), append(fields, "after", names.Short(time.Since(c.Began)))...)
			lines.Add(1)
		}
	}
	p.Detail = func() string { return fmt.Sprint(lines.Load(), " lines") }
	return p, nil
}
