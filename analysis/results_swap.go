package analysis

// swapResults is embedded in [Results]. Give it exported fields that are left
// out of the JSON when they do not apply, and fill them in from a check.
type swapResults struct{}
