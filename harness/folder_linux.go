package harness

import (
	"os"

	"golang.org/x/sys/unix"
)

// writeBehind sends a large file to the disk while it is being written, and drops from the page cache what has got there.
// A history of gigabytes would otherwise take as much memory again, and the final sync would have all of it to do.
type writeBehind struct {
	file          *os.File
	written, sent int64
}

func (w *writeBehind) Write(data []byte) (int, error) {
	const step = 16 << 20
	n, err := w.file.Write(data)
	w.written += int64(n)
	if w.written-w.sent >= step {
		// Both are hints, which wait for nothing. So an error of the disk is left for the final sync to report.
		fd := int(w.file.Fd())
		_ = unix.SyncFileRange(fd, w.sent, w.written-w.sent, unix.SYNC_FILE_RANGE_WRITE)
		_ = unix.Fadvise(fd, 0, max(w.sent, 1), unix.FADV_DONTNEED)
		w.sent = w.written
	}
	return n, err
}
