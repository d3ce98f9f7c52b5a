package nemesis

import "github.com/dining-chaos/chaos/analysis/history"

// ServicesEnd is the endpoint at which the nodes reach the harness's own services, if the cluster has them.
// It follows the servers, and is in neither Names nor Links, so it changes no draw and is never a target.
func (c Cluster) ServicesEnd() (_ history.Node, ok bool) {
	return history.Node(len(c.Names)), c.Services
}

// withServices lists the directions between the nodes and the services that keep accepts.
func (c Cluster) withServices(keep func(direction) bool) []direction {
	var star Cluster
	if end, ok := c.ServicesEnd(); ok {
		for n := range history.Node(c.Nodes) {
			star.Links = append(star.Links, history.Edge{n, end})
		}
	}
	return star.directions(keep)
}
