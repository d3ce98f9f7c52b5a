package plan

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// Without is the plan with "exclusion", "patience" or "faults" left to be worked out.
func (p Plan) Without(derived string) Plan {
	switch derived {
	case "exclusion":
		p.Exclusion = ""
	case "patience":
		p.Patience = 0
	case "faults":
		p.Faults = nil
	}
	p.Derived = slices.DeleteFunc(slices.Clone(p.Derived), func(name string) bool { return name == derived })
	return p
}

func (p *Plan) readDerived(node ast.Node) (err error) {
	p.Derived, err = scalars(node)
	return err
}

func (p Plan) writeDerived(out *strings.Builder) {
	if len(p.Derived) > 0 {
		out.WriteString("# Worked out from the rest, and again when that changes. The checksums tell what was edited.\n")
		fmt.Fprintf(out, "derived: %s\n", quoteAll(p.Derived))
	}
}

func (p *Plan) readChecksums(node ast.Node) (err error) {
	p.checksums, err = scalars(node)
	return err
}

// writeChecksums gives one for the whole plan, and one for each derived value.
func (p Plan) writeChecksums(out *strings.Builder) {
	if len(p.Derived) == 0 {
		return
	}
	sums := []string{p.wholeChecksum()}
	for _, name := range p.Derived {
		sums = append(sums, p.checksumOf(name))
	}
	fmt.Fprintf(out, "checksums: %s\n", quoteAll(sums))
}

func (p Plan) wholeChecksum() string {
	p.Derived = nil
	return checksum(p.String())
}

func (p Plan) checksumOf(derived string) string {
	var text strings.Builder
	if derived == "faults" {
		p.writeFaults(&text)
	} else if slices.ContainsFunc(settings, func(s Setting) bool { return s.Name == derived }) {
		text.WriteString(p.Get(derived))
	}
	return checksum(derived + text.String())
}

func checksum(text string) string { return fmt.Sprintf("x%08x", crc32.ChecksumIEEE([]byte(text))) }

// followEdits drops what was worked out for the plan as it was saved, if it has been
// edited since. Otherwise a new nemesis would run the old faults, and pass on them.
func (p Plan) followEdits() Plan {
	saved := p.checksums
	p.checksums = nil
	if saved == nil || slices.Contains(saved, p.wholeChecksum()) {
		return p
	}
	for _, name := range p.Derived {
		if slices.Contains(saved, p.checksumOf(name)) {
			p = p.Without(name)
		}
	}
	return p
}
