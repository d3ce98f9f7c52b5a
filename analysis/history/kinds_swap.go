package history

// The kinds of this file are numbered from 56 to 67. Declare each as a constant,
// and give its shape in init:
//
//	shapes[Example] = shape{name: "example", node: true, value: addKey("term"), flags: Failed}
//
// The lines of all kinds share 32 keys, so reuse one where its name fits.
