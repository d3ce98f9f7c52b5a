// Package analysis judges a history and measures it. It sees only what was
// recorded, never a protocol, so a verdict can be repeated from the file alone.
//
// [NewTimeline] derives meals, mistakes and overlaps from the events. [Judge]
// runs the checks on that timeline and returns [Results]. Each check passes,
// fails or is unknown, and lack of evidence is never a pass. [Results.Rows] gives
// the figures as every output shows them, and [Register] adds a check.
package analysis
