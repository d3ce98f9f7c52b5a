package mdmc

import (
	"cmp"
	"fmt"
	"slices"
)

// Reload takes over the configuration that load returns, and reads the TLS files again. Calls under way go on as they began.
// After an error the old configuration is still in force, whole. The fields that are no settings are not read.
func (s *Sidecar) Reload(load func() (Config, error)) (err error) {
	defer func() { s.metrics.reloaded(err) }()
	config, err := load()
	if err != nil {
		return err
	}
	if config, err = config.Resolve(); err != nil {
		return err
	}
	if fixed := s.config.needsRestart(config); fixed != "" {
		return fmt.Errorf("%s can change only with a restart", fixed)
	}
	secure, err := config.TLS.load()
	if err != nil {
		return err
	}
	var labels []map[string]string
	for _, p := range config.Proxies {
		labels = append(labels, p.Labels)
	}
	stopped := s.loop.Do(func() {
		if err = s.node.Reconfigure(config.Peers, config.Detector, labels, config.Install); err != nil {
			return
		}
		s.tls.Store(secure)
		for i, p := range s.proxies {
			p.configure(config.Proxies[i])
		}
	})
	return cmp.Or(stopped, err)
}

// needsRestart names a setting that differs, and that sockets, the folder or the membership depend on.
func (c Config) needsRestart(next Config) string {
	sameProxy := func(a, b Proxy) bool { return a.Listen == b.Listen && a.Target == b.Target && a.Side == b.Side }
	for _, s := range []struct {
		name string
		same bool
	}{
		{"name", c.Name == next.Name}, {"peer-listen", c.PeerListen == next.PeerListen}, {"manage", c.Manage == next.Manage},
		{"metrics", c.Metrics == next.Metrics}, {"state-dir", c.StateDir == next.StateDir}, {"whether there is TLS", c.TLS.on() == next.TLS.on()},
		{"the list of proxies, with the listen, target and side of each,", slices.EqualFunc(c.Proxies, next.Proxies, sameProxy)},
	} {
		if !s.same {
			return s.name
		}
	}
	return ""
}
