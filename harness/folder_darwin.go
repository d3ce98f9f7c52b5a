package harness

import "os"

// writeBehind does nothing more than write, since macOS lacks the calls that it makes on Linux.
type writeBehind struct{ file *os.File }

func (w *writeBehind) Write(data []byte) (int, error) { return w.file.Write(data) }
