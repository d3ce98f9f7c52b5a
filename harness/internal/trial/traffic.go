package trial

import "github.com/dining-chaos/chaos/analysis/history"

// recordTraffic records what the node has sent to its peers, if anything.
func (m *Member) recordTraffic() {
	messageBytes, beats, beatBytes := m.Host.Traffic()
	if messageBytes+beatBytes > 0 && int(m.Self) < len(m.trial.Header.Nodes) {
		m.record(history.Event{T: m.Host.Now(), Kind: history.SentMessages, Node: m.Self}.WithValue(messageBytes).WithAux(m.Host.MostKept()))
		m.record(history.Event{T: m.Host.Now(), Kind: history.SentBeats, Node: m.Self}.WithValue(beatBytes).WithAux(beats))
	}
}
