// Package analysis judges a history and measures it. It sees only what was
// recorded, never a protocol, so a verdict can be repeated from the file alone.
//
// [NewTimeline] derives meals, mistakes and overlaps from the events. [Judge]
// runs the checks on that timeline and returns [Results]. Each check passes,
// fails or is unknown, and lack of evidence is never a pass.
//
// A new check is a file check_NAME.go and a line in the list in judge.go.
package analysis
