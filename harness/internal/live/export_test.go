package live

// MostEvents lets a test fill a history in a moment.
var MostEvents = &mostEvents
